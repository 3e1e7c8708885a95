"""One HTML file that says how well the classes separate, by what, and which rows look wrong."""

from robustda.report.page import write_report

__all__ = ["write_report"]
