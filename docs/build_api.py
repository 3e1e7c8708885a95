"""Write api.md from the docstrings: python docs/build_api.py"""

import inspect
import pkgutil
import re
from importlib import import_module
from pathlib import Path

import robustda

PAGE = Path(__file__).with_name("api.md")
_HEAD = """# API reference

<!-- Built from the docstrings by `python docs/build_api.py`. Edit those, not this page. -->
"""


def build():
    """The page: each package's public names, in the first package that exports them."""
    contents, entries, seen = [], [], []
    found = pkgutil.iter_modules(robustda.__path__, "robustda.")
    packages = [import_module(package.name) for package in found if package.ispkg]
    for module in [robustda, *(package for package in packages if hasattr(package, "__all__"))]:
        public = {name: getattr(module, name) for name in sorted(module.__all__)}
        public = {name: it for name, it in public.items() if callable(it) and it not in seen}
        seen += public.values()
        links = ", ".join(f"[`{name}`](#{name.lower()})" for name in public)
        contents.append(f"| `{module.__name__}` | {links} |")
        entries.append(f"## {module.__name__}\n\n{markdown(module.__doc__)}")
        entries += [entry(name, it, module.__name__) for name, it in public.items()]
    table = "\n".join(["| Package | Names |", "|---|---|", *contents])
    return "\n".join([_HEAD, "\n\n".join([table, *entries])]) + "\n"


def entry(name, thing, package):
    """A heading, the call, the docstring and, for a class, a line for each method."""
    parts = [f"### {name}", f"`{package}.{name}{signature(thing)}`", markdown(thing.__doc__)]
    lines = [
        f"- `{method}{signature(function)}`: {inspect.getdoc(function).splitlines()[0]}"
        for method, function in inspect.getmembers(thing, callable)
        if inspect.isclass(thing)
        and not method.startswith(("_", "set_"))
        and (getattr(function, "__module__", None) or "").startswith("robustda")
        and function.__doc__
    ]
    return "\n\n".join([*parts, "**Methods**", "\n".join(lines)] if lines else parts)


def signature(thing):
    """Names and defaults. The docstrings give the types."""
    if inspect.isclass(thing) and issubclass(thing, Exception):
        return ""
    parameters = inspect.signature(thing).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return str(inspect.Signature(bare))


def markdown(docstring):
    """numpydoc's sections as bold titles over lists, paragraphs or code."""
    opening, *rest = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.cleandoc(docstring), flags=re.M)
    parts = [opening.strip()]
    for title, body in zip(rest[::2], map(str.strip, rest[1::2]), strict=True):
        if title == "Examples":
            body = f"```pycon\n{body}\n```"
        elif title in ("Parameters", "Attributes", "Returns", "Raises", "Yields"):
            body = "\n".join(map(item, re.split(r"\n+(?=\S)", body)))
        parts += [f"**{title}**", body]
    return "\n\n".join(parts)


def item(text):
    first, _, description = text.partition("\n")
    names, colon, kind = first.partition(" : ")
    description = " ".join(description.split())
    if not colon:
        return f"- `{names}`: {description}".removesuffix(": ")
    starts_anew = description[:1].isupper() or description[:1] in ("`", '"')
    stop = "." if starts_anew and not kind.endswith(".") else ""
    return f"- `{names}`: {kind}{stop} {description}".rstrip()


if __name__ == "__main__":
    PAGE.write_text(build(), "utf-8")
