"""cloudpickle's private parts: how it takes a class apart."""

from typing import Any

import cloudpickle


def class_recipe(cls: type) -> tuple[Any, ...]:
    """As from `__reduce__`, for a class by value. Every unpickling makes a new class.

    For an ordinary class, the first four arguments are its metaclass, name, bases and the members
    that it needs at once. The first part of the state is a dict of its other members.
    """
    make, arguments, *rest = cloudpickle.cloudpickle._dynamic_class_reduce(cls)
    return make, (*arguments[:-2], None, None), *rest  # without the id under which it is shared
