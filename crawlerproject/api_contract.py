"""Keeps the API and its OpenAPI document in step: errors are declared, and undeclared parameters are refused."""

import re
from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any

from django.http import HttpRequest
from ninja import NinjaAPI
from ninja.errors import HttpError
from ninja.openapi.schema import OpenAPISchema

_SCHEMAS = {
    "Error": {"type": "object", "required": ["detail"], "properties": {"detail": {"type": "string"}}},
    "InvalidFields": {
        "type": "object",
        "required": ["detail"],
        "properties": {"detail": {"type": "array", "items": {"type": "object", "required": ["loc", "msg"]}}},
    },
}
_ERRORS = {
    400: "The request makes no sense, or has a parameter that this route does not know.",
    401: "The token is missing, wrong, expired or revoked.",
    403: "The token lacks the scope, or its user lacks the permission.",
    404: "There is no such thing.",
    422: "A value has the wrong type, or is out of range.",
}
_ERRORS_OF_CHANGES = {
    409: "The thing is not in a state that allows this.",
    413: "The request is too large.",
    503: "A store or service that this needs does not answer.",
}


def _error_response(status: int, description: str) -> dict[str, Any]:
    schema = {"$ref": f"#/components/schemas/{'InvalidFields' if status == 422 else 'Error'}"}
    return {"description": description, "content": {"application/json": {"schema": schema}}}


def documented_path(request: HttpRequest) -> str:
    """Gives the route of a request as the document writes it, such as /api/v1/runs/{id}."""
    assert request.resolver_match
    return "/" + re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", request.resolver_match.route)


class StrictApi(NinjaAPI):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.add_decorator(self._refusing_unknown_parameters)

    def get_openapi_schema(self, **options: Any) -> OpenAPISchema:
        document = super().get_openapi_schema(**options)
        document["components"]["schemas"] |= _SCHEMAS
        for operations in document["paths"].values():
            for method, operation in operations.items():
                errors = _ERRORS if method == "get" else _ERRORS | _ERRORS_OF_CHANGES
                for status, description in errors.items():
                    operation["responses"].setdefault(status, _error_response(status, description))
        return document

    @cached_property
    def document(self) -> OpenAPISchema:
        return self.get_openapi_schema()

    def _refusing_unknown_parameters(self, view: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(view)
        def checked(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
            self._check_query(request)
            return view(request, *args, **kwargs)

        return checked

    def _check_query(self, request: HttpRequest) -> None:
        """Raises HttpError for a filter that would be ignored, since its caller would trust the unfiltered answer."""
        operation = self.document["paths"][documented_path(request)][str(request.method).lower()]
        declared = {each["name"]: each["schema"] for each in operation["parameters"] if each["in"] == "query"}
        for name, values in request.GET.lists():
            if name not in declared:
                choices = ", ".join(sorted(declared)) or "none"
                raise HttpError(400, f"There is no parameter {name[:50]!r}. This route takes: {choices}.")
            if len(values) > 1 and declared[name].get("type") != "array":
                raise HttpError(400, f"Give the parameter {name!r} only once.")
