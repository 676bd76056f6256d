"""Turning the names of operators, arguments and choices into C++ identifiers."""

import re
from collections.abc import Iterable

# Keywords, and the macros that compilers, libc and Python.h define under names that a declaration might use.
_RESERVED = frozenset(
    """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class
    co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue decltype default
    delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline int long
    mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register
    reinterpret_cast requires return short signed sizeof static static_assert static_cast struct switch template this
    thread_local throw true try typedef typeid typename typeof union unsigned using virtual void volatile wchar_t while
    xor xor_eq
    errno i386 linux stderr stdin stdout unix BIG_ENDIAN DOMAIN EOF FALSE INFINITY LITTLE_ENDIAN MAX MIN NAN NULL
    OVERFLOW TRUE UNDERFLOW
    """.split()  # noqa: SIM905
)


def identifier(name: str) -> str:
    """Return a name as it is, unless C++ forbids that: `default` becomes `default_`, and `3d` becomes `_3d`."""
    name = re.sub(r"\W", "_", name, flags=re.ASCII)
    name = name if name and not name[0].isdigit() else f"_{name}"
    return f"{name}_" if name in _RESERVED else name


def camel_case(name: str) -> str:
    return identifier("".join(word[:1].upper() + word[1:] for word in re.split(r"[\W_]", name, flags=re.ASCII)))


def distinct(names: Iterable[str], taken: set[str]) -> list[str]:
    """Return the names, with underscores added to those that are taken, and take them."""
    chosen = []
    for name in names:
        while name in taken:
            name += "_"
        taken.add(name)
        chosen.append(name)
    return chosen
