"""Open families of models, such as steps and conditions, written as `name: settings`."""

from collections.abc import Hashable
from functools import cache
from typing import Any, ClassVar, cast

from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler, TypeAdapter
from pydantic_core import core_schema

from vehicle.files.document import describe
from vehicle.files.models import FieldError, FileModel, fold, shorten, unknown_name

# Stands in a JSON Schema for a family, whose members are known only once users have added theirs.
FAMILY_MARK = "x-family"


class Keyed(FileModel):
    """A direct subclass founds a family. As the type of a field, it accepts any member.

    A subclass of that joins the family with `class Dive(Step, name="dive")`.
    """

    key: ClassVar[str] = ""
    members: ClassVar[dict[str, type[Any]]]

    def __init_subclass__(cls, name: str = "", **options: Any) -> None:
        super().__init_subclass__(**options)
        if Keyed in cls.__bases__:
            cls.members = {}
        if not name:
            return
        earlier = cls.members.get(name, cls)
        if name != fold(name):
            raise TypeError(f"write the name '{name}' as '{fold(name)}'")
        # The same class may be defined again, as when its file is loaded twice.
        if (earlier.__module__, earlier.__qualname__) != (cls.__module__, cls.__qualname__):
            raise TypeError(f"the name '{name}' is taken by {earlier.__module__}")
        cls.key, cls.members[name] = name, cls

    @classmethod
    def parse(cls, data: Any) -> Any:
        """Return the member that `name`, or `{name: settings}`, stands for."""
        if isinstance(data, cls):
            return data
        kind = cls.__name__.lower()
        if isinstance(data, str):
            data = {data: {}}
        if not isinstance(data, dict) or not data:
            raise FieldError(f"expected a {kind}, as `name: {{settings}}`, not {describe(data)}")
        (name, settings), *others = data.items()
        member = cls.members.get(fold(name))
        if member is None:
            raise FieldError(unknown_name(kind, name, sorted(cls.members)), name)
        if others:
            stray = others[0][0]
            raise FieldError(
                f"'{shorten(stray)}' stands beside '{name}': indent it further if it is a setting "
                f"of {name}, or start a new {kind} with '-'",
                stray,
            )
        adapter = _by_name(cast(Hashable, member))
        return adapter.validate_python({name: {} if settings is None else settings})[name]

    def describe(self) -> str:
        """Say what it is in a few words: its name and its simple settings."""
        brief = [
            f"{name} {value:g}" if isinstance(value, float) else f"{name} {value}"
            for name, value in vars(self).items()
            if name in self.model_fields_set and isinstance(value, float | int | str)
        ]
        return f"{self.key} {', '.join(brief)}".strip()

    def written(self) -> dict[str, Any]:
        """Return the plain data that `parse` takes."""
        return {self.key: self.model_dump(mode="json", by_alias=True, exclude_unset=True)}

    @classmethod
    def __get_pydantic_core_schema__(
        cls, source: Any, handler: GetCoreSchemaHandler, /
    ) -> core_schema.CoreSchema:
        if Keyed not in cls.__bases__:
            return handler(source)
        dump = core_schema.plain_serializer_function_ser_schema(lambda member: member.written())
        return core_schema.no_info_plain_validator_function(cls.parse, serialization=dump)

    @classmethod
    def __get_pydantic_json_schema__(
        cls, schema: core_schema.CoreSchema, handler: GetJsonSchemaHandler, /
    ) -> dict[str, Any]:
        return {FAMILY_MARK: cls.__name__} if Keyed in cls.__bases__ else handler(schema)


@cache
def _by_name(member: Hashable) -> TypeAdapter[dict[str, Any]]:
    """Validate settings below their name, so that the name is part of each error's place."""
    return TypeAdapter(dict[str, member])  # type: ignore[valid-type]
