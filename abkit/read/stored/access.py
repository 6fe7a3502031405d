"""How a store is reached. Its endpoint and keys are settled here, so that no library goes looking for its own."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from abkit.errors import InputError
from abkit.read.stored.base import needed
from abkit.urls import is_url, without_secrets

STORE_SCHEMES = ("s3", "s3a", "s3n")
# What botocore and deltalake sign with where no region is set.
USUAL_REGION = "us-east-1"


def _endpoint(session: Any) -> str | None:
    """From AWS_ENDPOINT_URL_S3, AWS_ENDPOINT_URL or the profile. None means Amazon."""
    from botocore.configprovider import ConfiguredEndpointProvider

    endpoint: str | None = ConfiguredEndpointProvider(session.full_config, session.get_scoped_config(), "s3").provide()
    return endpoint


def _confined(session: Any, endpoint: str | None) -> Any:
    """Keys for a store of the user's own are not sought at Amazon's instance metadata service, unless they ask."""
    if endpoint and os.environ.get("AWS_EC2_METADATA_DISABLED", "").lower() != "false":
        session.get_component("credential_provider").remove("iam-role")
    return session


@dataclass(frozen=True)
class Store:
    """It can be sent to another process, which then asks the same `endpoint` with keys of its own."""

    url: str
    wait: float
    endpoint: str | None

    @classmethod
    def at(cls, url: str, wait: float) -> "Store":
        needed("s3fs", "s3", url)
        from botocore.session import Session

        return cls(url, wait, _endpoint(Session()))

    def __reduce__(self) -> tuple[object, ...]:
        return Store, (self.url, self.wait, self.endpoint)

    @cached_property
    def files(self) -> Any:
        s3fs = needed("s3fs", "s3", self.url)
        from aiobotocore.session import AioSession

        limits = {"connect_timeout": self.wait / 6, "read_timeout": self.wait / 2, "retries": {"max_attempts": 0}}
        system = s3fs.S3FileSystem(
            session=_confined(AioSession(), self.endpoint),
            endpoint_url=self.endpoint,
            config_kwargs=limits,
            skip_instance_cache=True,
            use_listings_cache=False,
        )
        system.retries = 2
        return system


def delta_options() -> dict[str, str]:
    """With an endpoint, deltalake reads no profile, and without keys it would ask the metadata service."""
    from botocore.session import Session

    endpoint = _endpoint(Session())
    session = _confined(Session(), endpoint)
    if not endpoint:
        return {}
    keys = session.get_credentials().get_frozen_credentials()
    options = {
        "aws_endpoint": endpoint,
        "aws_region": os.environ.get("AWS_REGION") or session.get_config_variable("region") or USUAL_REGION,
        "aws_access_key_id": keys.access_key,
        "aws_secret_access_key": keys.secret_key,
        "aws_session_token": keys.token,
        "allow_http": "true" if endpoint.startswith("http:") else None,
    }
    return {name: value for name, value in options.items() if value}


def refuse_other_hosts(table: str, files: Iterable[str], label: str) -> None:
    """A table's log may give any address for a file. Those of a table on disk stay on disk, and a store's in it."""
    schemes = STORE_SCHEMES if is_url(table) else ("file",)
    for file in files:
        if is_url(file) and file.partition("://")[0].lower() not in schemes:
            raise InputError(
                f"{label}: lists a file in a place that you did not name ({without_secrets(file)[:200]})."
                " Give the table's own address, or open it yourself and pass it to abkit.analyze."
            )
