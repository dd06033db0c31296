"""A test client that holds every reply of the API against the OpenAPI document."""

import jsonschema
from django.test import Client

from crawlerproject.api import api
from crawlerproject.api_contract import documented_path


class ApiClient(Client):
    def request(self, **request):
        reply = super().request(**request)
        if reply.wsgi_request.resolver_match and reply.status_code != 405:
            operations = api.document["paths"].get(documented_path(reply.wsgi_request))
            if operations:
                declared = operations[request["REQUEST_METHOD"].lower()]["responses"]
                assert reply.status_code in declared, f"{request['PATH_INFO']} declares no {reply.status_code}"
                schema = declared[reply.status_code]["content"]["application/json"]["schema"]
                jsonschema.Draft202012Validator(schema | {"components": api.document["components"]}).validate(
                    reply.json()
                )
        return reply
