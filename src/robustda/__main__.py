"""Let `python -m robustda` run the command line."""

from robustda.cli import main

if __name__ == "__main__":
    main()
