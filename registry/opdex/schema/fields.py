"""What the body of a declaration is made of: `Input`, `Output`, `arg` and conditions."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, ParamSpec, TypeVar, get_args

from msgspec.structs import astuple, replace

from .annotations import narrowed, value_type
from .conditions import AllOf, AnyOf, Condition, Equals, HasInput, IsGiven, IsTrue, tests_of
from .errors import did_you_mean
from .records import ApiName, ArgumentRecord, Deprecated, InputRecord, OutputRecord
from .site import Site, calling_site
from .validation import default_fault
from .values import DTYPES

When = str | Condition
"""A condition, or a name: a bool argument must be true, and any other argument or input must be given."""

_REQUIRED: Any = object()
_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


def equals(argument: str, value: object) -> Condition:
    """The condition that an argument has a certain value."""
    return Equals(argument, value)


def any_of(*conditions: When) -> Condition:
    """The condition that at least one of several holds."""
    return AnyOf(tuple(map(_condition, conditions)))


def all_of(*conditions: When) -> Condition:
    """The condition that each of several holds."""
    return AllOf(tuple(map(_condition, conditions)))


def _condition(when: When) -> Condition:
    if isinstance(when, str):
        return IsGiven(when)
    if not isinstance(when, Condition):
        raise TypeError(f"a condition is a name, or comes from equals(), any_of() or all_of(); got {when!r}.")
    return when


def resolve_condition(when: When, inputs: Sequence[InputRecord], arguments: Sequence[ArgumentRecord]) -> Condition:
    """Give the bare names in a condition their meaning, which depends on what they name."""
    match _condition(when):
        case AnyOf(parts) | AllOf(parts) as combined:
            return type(combined)(tuple(resolve_condition(part, inputs, arguments) for part in parts))
        case IsGiven(name) if any(argument.name == name and argument.type.kind == "bool" for argument in arguments):
            return IsTrue(name)
        case IsGiven(name) if any(given.name == name for given in inputs):
            return HasInput(name)
        case condition:
            return condition


def split_dtypes(
    dtype: str | Sequence[str] | None, known: Sequence[str] = DTYPES
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Split "dtype | float32" into the fields that it follows and the element types that it names."""
    words = [word.strip() for word in (dtype.split("|") if isinstance(dtype, str) else dtype or ())]
    return tuple(word for word in words if word not in known), tuple(word for word in words if word in known)


class Alias(NamedTuple):
    """Another name for an operator.

    `class_name` is for `ops`, where CamelCase of the name will not do. `apis` are the only APIs that have this name.
    """

    name: str
    deprecated: Deprecated | None = None
    class_name: str = ""
    apis: Sequence[ApiName] = get_args(ApiName)


def check_deprecated(site: Site, deprecated: object) -> None:
    if deprecated is None:
        return
    if not isinstance(deprecated, Deprecated) or not all(isinstance(part, str) for part in astuple(deprecated)):
        site.fail(f"deprecated= takes Deprecated(version, replacement, reason), each a string, not {deprecated!r}.")


def check_apis(site: Site, apis: object) -> None:
    if not isinstance(apis, list | tuple) or not all(api in get_args(ApiName) for api in apis):
        site.fail(f"apis= takes a list of some of {get_args(ApiName)}, not {apis!r}.")


def _are_names(names: object) -> bool:
    return isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)


def _names(site: Site, keyword: str, names: str | Sequence[str]) -> tuple[str, ...]:
    if not isinstance(names, str) and not _are_names(names):
        site.fail(f"{keyword}= takes a name or a list of names, not {names!r}.")
    return (names,) if isinstance(names, str) else tuple(names)


def _listing_keywords(declare: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Answer a call that does not fit with the keywords that there are, which Python's own error leaves out."""
    known = declare.__kwdefaults__ or {}
    title = declare.__qualname__.partition(".")[0]

    @functools.wraps(declare)
    def checked(*values: _Parameters.args, **keywords: _Parameters.kwargs) -> _Result:
        unknown = next((word for word in keywords if word not in known and word != "doc"), "")
        if unknown or len(values) + ("doc" in keywords) != declare.__code__.co_argcount:
            fault = f"unknown keyword {unknown!r}.{did_you_mean(unknown, known)} " if unknown else ""
            calling_site().fail(f"{fault}{title}() takes a doc, and then only these keywords: {', '.join(known)}.")
        return declare(*values, **keywords)

    return checked


class Field:
    """An entry in the body of a declaration."""

    def __init__(self, doc: str, name: str | None, site: Site, **texts: object) -> None:
        if not isinstance(doc, str) or not doc.strip():
            site.fail("the doc comes first, and must not be empty.")
        for keyword, text in {"name": name, **texts}.items():
            if not isinstance(text, str | None):
                site.fail(f"{keyword}= takes a string, not {text!r}.")
        self.doc = inspect.cleandoc(doc)
        self.name = name
        self.site = site

    def _split_dtypes(self, dtype: str | Sequence[str] | None) -> tuple[tuple[str, ...], tuple[str, ...]]:
        if not isinstance(dtype, Sequence | None) or not all(isinstance(word, str) for word in dtype or ()):
            self.site.fail(f"dtype= takes names, as in 'uint8 | float32', not {dtype!r}.")
        return split_dtypes(dtype)


class Input(Field):
    """A positional input.

    Args:
        doc: What it is.
        dtype: The element types that it takes, as in `"uint8 | float32"`. Left out, any.
        shape: The shape of one sample, as in `"H W C"`. `""` is a scalar.
        unit: The unit of its values.
        optional: The caller may leave it out.
        variadic: It stands for one or more inputs.
        on_cpu: It stays in host memory even when the operator runs on the GPU.
        text: It holds text, such as a file's name, so type checkers take a string or a path for it.
        needs: The arguments and optional inputs that must be given with it.
        since: The version that added it, if that came after its operator.
        name: Its name, where the attribute cannot have it.
    """

    @_listing_keywords
    def __init__(
        self,
        doc: str,
        *,
        dtype: str | Sequence[str] | None = None,
        shape: str | None = None,
        unit: str = "",
        optional: bool = False,
        variadic: bool = False,
        on_cpu: bool = False,
        text: bool = False,
        needs: str | Sequence[str] = (),
        since: str = "",
        name: str | None = None,
    ) -> None:
        super().__init__(doc, name, calling_site(2), shape=shape, unit=unit, since=since)
        unknown, dtypes = self._split_dtypes(dtype)
        if unknown:
            self.site.fail(f"unknown dtype {unknown[0]!r}.{did_you_mean(unknown[0], DTYPES)}")
        self._record = InputRecord(
            name="",
            doc=self.doc,
            dtypes=dtypes,
            shape=shape,
            unit=unit,
            optional=bool(optional),
            variadic=bool(variadic),
            on_cpu=bool(on_cpu),
            text=bool(text),
            needs=_names(self.site, "needs", needs),
            since=since,
            location=self.site.location,
        )

    def record(self, attribute: str) -> InputRecord:
        return replace(self._record, name=self.name or attribute)


class Output(Field):
    """An output. It is unnamed if its attribute starts with an underscore.

    Args:
        doc: What it is.
        dtype: Its element types. The name of an argument or input means that one's dtype, if it is given:
            `"dtype | float32"` is the `dtype` argument, or else float32.
        shape: The shape of one sample, as in `"H' W' C"`.
        unit: The unit of its values.
        when: The condition under which it is there.
        per: The list or integer argument that repeats it.
        keyed: The `per` argument is a dict, and a call returns a dict with the same keys. It is the only output.
        counted_by_data: In a call without the `per` argument, the data decides how often it comes.
        packed: In `fn` and `ops`, a call that gives the `per` argument returns a tuple, even of one output.
        since: The version that added it, if that came after its operator.
        name: Its name, where an argument or input already has the attribute.
    """

    @_listing_keywords
    def __init__(
        self,
        doc: str,
        *,
        dtype: str | Sequence[str] | None = None,
        shape: str | None = None,
        unit: str = "",
        when: When | None = None,
        per: str = "",
        keyed: bool = False,
        counted_by_data: bool = False,
        packed: bool = False,
        since: str = "",
        name: str | None = None,
    ) -> None:
        super().__init__(doc, name, calling_site(2), shape=shape, unit=unit, per=per, since=since)
        tests = tests_of(_condition(when)) if isinstance(when, When) else ()
        is_expression = any(isinstance(test, IsGiven) and not test.argument.isidentifier() for test in tests)
        if is_expression or not isinstance(when, When | None):
            self.site.fail(
                f"when= takes a name, or equals(name, value), any_of(...) or all_of(...) of opdex.schema, not {when!r}."
            )
        dtype_from, dtypes = self._split_dtypes(dtype)
        self._when = when
        self._record = OutputRecord(
            name="",
            doc=self.doc,
            dtype_from=dtype_from,
            dtypes=dtypes,
            shape=shape,
            unit=unit,
            per=per,
            keyed=bool(keyed),
            counted_by_data=bool(counted_by_data),
            packed=bool(packed),
            since=since,
            location=self.site.location,
        )

    def record(
        self, attribute: str, inputs: Sequence[InputRecord], arguments: Sequence[ArgumentRecord]
    ) -> OutputRecord:
        name = "" if attribute.startswith("_") else attribute
        when = None if self._when is None else resolve_condition(self._when, inputs, arguments)
        return replace(self._record, name=name if self.name is None else self.name, when=when)


class Argument(Field):
    """What `arg` returns. `records` is filled once the class, and so the annotation, is known."""

    def __init__(
        self,
        doc: str,
        site: Site,
        default: object,
        other_names: dict[str, Deprecated | None],
        choices: Sequence[object] | None,
        **facts: Any,
    ) -> None:
        super().__init__(doc, None, site, unit=facts["unit"], since=facts["since"])
        self.default = None if default is _REQUIRED else default
        self.records: tuple[ArgumentRecord, ...] = ()
        self._facts = {"required": default is _REQUIRED, **facts}
        self._other_names = other_names
        self._choices = choices

    def compile(self, name: str, annotation: object, group: str) -> None:
        try:
            type_ = value_type(annotation)
            record = ArgumentRecord(
                name=name,
                doc=self.doc,
                type=type_ if self._choices is None else narrowed(type_, self._choices),
                default=self.default,
                group=group,
                location=self.site.location,
                **self._facts,
            )
        except ValueError as error:
            self.site.fail(f"argument {name!r}: {error}.")
        if fault := default_fault(record):
            self.site.fail(f"argument {name!r}: {fault}")
        if (record.minimum, record.maximum) != (None, None) and record.type.kind in ("str", "bool", "path"):
            self.site.fail(f"argument {name!r}: only numbers have a range. For choices, annotate it as Literal[...].")
        aliases = (
            replace(
                record,
                name=other,
                doc=f"{'Former' if deprecated else 'Another'} name of `{name}`.",
                required=False,
                positional=False,
                default=None,
                excludes=(),
                needs=(),
                since="",
                alias_of=name,
                deprecated=deprecated and replace(deprecated, replacement=name),
            )
            for other, deprecated in self._other_names.items()
        )
        self.records = (record, *aliases)


@_listing_keywords
def arg(
    doc: str,
    *,
    default: Any = _REQUIRED,
    unit: str = "",
    range: tuple[float | None, float | None] = (None, None),
    choices: Sequence[object] | None = None,
    tensor: bool = False,
    per_frame: bool = False,
    excludes: str | Sequence[str] = (),
    needs: str | Sequence[str] = (),
    hint: bool = False,
    positional: bool = False,
    formerly: str | dict[str, str] | None = None,
    aliases: Sequence[str] = (),
    since: str = "",
    deprecated: Deprecated | None = None,
    apis: Sequence[ApiName] = (),
) -> Any:
    """Declare a keyword argument. Its type is the attribute's annotation.

    Args:
        doc: What it does.
        default: Its value when it is left out. Without one, it is required.
        unit: The unit of its value. An argument with a unit or a range refuses NaN.
        range: Its lowest and highest value, both allowed. `None` is no limit.
        choices: The only values that it takes, such as some members of an enum, or some dtypes.
        tensor: It may differ from sample to sample.
        per_frame: It may differ from sample to sample, and also from frame to frame of a sequence.
        excludes: The arguments and optional inputs that cannot be given with it. Saying so on one side is enough.
        needs: The arguments and optional inputs that must be given with it.
        hint: It changes how the work is done, and never the result.
        positional: It may be given by position too, in an operator without inputs.
        formerly: A former name that still works, with a warning; or a mapping from former names to the
            versions that retired them.
        aliases: Other names that work without a warning.
        since: The version that added it, if that came after its operator.
        deprecated: Since when it is deprecated, and what replaces it.
        apis: The only APIs that have it.
    """
    site = calling_site(2)
    check_deprecated(site, deprecated)
    check_apis(site, apis)
    is_pair = isinstance(range, Sequence) and len(range) == 2
    if not is_pair or not all(isinstance(end, int | float | None) for end in range):
        site.fail(f"range= takes (lowest, highest), with None for no limit, not {range!r}.")
    minimum, maximum = (None if end in (float("inf"), float("-inf")) else end for end in range)
    if minimum is not None and maximum is not None and not minimum <= maximum:
        site.fail(f"range {range!r} is empty.")
    retired = {formerly: ""} if isinstance(formerly, str) else formerly or {}
    if not isinstance(retired, dict) or not _are_names([*retired, *retired.values()]):
        site.fail(f"formerly= takes a name, or a dict from names to versions as strings, not {formerly!r}.")
    if not isinstance(choices, list | tuple | None):
        site.fail(f"choices= takes a list of values, not {choices!r}.")
    other_names: dict[str, Deprecated | None] = dict.fromkeys(_names(site, "aliases", aliases))
    other_names |= {name: Deprecated(version) for name, version in retired.items()}
    return Argument(
        doc,
        site,
        default,
        other_names,
        choices,
        unit=unit,
        minimum=minimum,
        maximum=maximum,
        tensor=bool(tensor or per_frame),
        per_frame=bool(per_frame),
        excludes=_names(site, "excludes", excludes),
        needs=_names(site, "needs", needs),
        hint=bool(hint),
        since=since,
        positional=bool(positional),
        deprecated=deprecated,
        apis=tuple(apis),
    )
