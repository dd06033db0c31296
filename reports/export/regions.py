"""Finds a bucket's region. PyArrow signs for one region, and does not follow S3's redirect to another."""

import os
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import urlsplit

from scans.buckets import Bucket


def endpoint_of(bucket: Bucket) -> str:
    """Gives "" for AWS itself."""
    return bucket.endpoint or os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL") or ""


def aws_endpoint(region: str) -> str:
    return f"https://s3.{region}.amazonaws.com{'.cn' if region.startswith('cn-') else ''}"


def region_of(bucket: Bucket) -> str:
    """Takes the region from the address, else from the bucket, else from the environment."""
    if bucket.region:
        return bucket.region
    usual = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION") or "us-east-1"
    return _ask(endpoint_of(bucket) or aws_endpoint(usual), bucket.name) or usual


def _ask(endpoint: str, name: str) -> str:
    """Sends HeadBucket without keys. S3 names the region in a refusal or a redirect too."""
    parts = urlsplit(endpoint)
    connect = HTTPConnection if parts.scheme == "http" else HTTPSConnection
    # If the server cannot be reached, the request that follows says so.
    with suppress(OSError, HTTPException), closing(connect(parts.netloc, timeout=5)) as server:
        server.request("HEAD", f"/{name}")
        return server.getresponse().getheader("x-amz-bucket-region", "")
    return ""
