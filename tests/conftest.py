import gc
import os
import pkgutil
from importlib import import_module
from pathlib import Path

import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from tests.support.installation import Installation, migrated_once
from tests.support.servers import Redis, program

pytest_plugins = [
    f"tests.fixtures.{module.name}" for module in pkgutil.iter_modules([str(Path(__file__).parent / "fixtures")])
]

gc.set_threshold(50_000, 3, 10)  # as the zonewatch command does

hypothesis_settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
hypothesis_settings.load_profile("seeded")


def _depends_on_the_database(item):
    if item.get_closest_marker("same_on_postgresql"):
        return False
    fixtures = {"db", "transactional_db", "installation"}.intersection(item.fixturenames)
    return fixtures or item.get_closest_marker("django_db") or item.get_closest_marker("full")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    if "TEST_DATABASE_URL" not in os.environ:
        left_out = {item for item in items if item.get_closest_marker("full")}
    else:  # CI has just run the others, and they would do exactly the same again
        only = "TEST_DATABASE_ONLY" in os.environ
        left_out = {item for item in items if only and not _depends_on_the_database(item)}
    config.hook.pytest_deselected(items=list(left_out))
    # Files that run whole processes are slow and wait a lot, the drill most of all. They start first, and the quick
    # ones fill the gaps.
    slow = {item.path for item in items if "installation" in item.fixturenames}
    items[:] = sorted(
        (item for item in items if item not in left_out),
        key=lambda item: (item.path.name != "test_drill.py", item.path not in slow),
    )


@pytest.fixture(scope="session", autouse=True)
def load_lazy_modules():
    """A module that is first imported while a test has patched a name would keep the patch for all later tests."""
    from retention.registry import holdings

    holdings()
    import_module("crawlerproject.urls")


@pytest.fixture
def installation(request, tmp_path, tmp_path_factory):
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if hasattr(request.config, "workerinput") else base
    template = None if request.node.get_closest_marker("unmigrated") else migrated_once(shared / "template")
    made = Installation(tmp_path, template)
    yield made
    made.close()


@pytest.fixture
def redis():
    with Redis() as server:
        yield server


@pytest.fixture
def cluster(installation, redis):
    """An installation on PostgreSQL and Redis. The test starts its workers. Mark it `full`."""
    installation.env["ZONEWATCH_BROKER_URL"] = redis.url()
    return installation


@pytest.fixture
def content_store(settings, tmp_path):
    """An empty content store for this test."""
    folder = tmp_path / "content"
    default = {**settings.STORAGES["default"], "OPTIONS": {"location": str(folder)}}
    settings.STORAGES = {**settings.STORAGES, "default": default}
    return folder


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")  # Playwright keeps an event loop on this thread
        # Chromium may look up no name but localhost.
        arguments = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1", "--disable-quic"]
        chromium = playwright.chromium.launch(executable_path=program("chromium"), args=arguments)
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    context = browser.new_context(viewport={"width": 1366, "height": 900})
    yield context.new_page()
    context.close()


@pytest.fixture
def admin_page(page, live_server, admin_user):
    """Chromium, logged in to the admin as a superuser. Mark the test `full`."""
    page.goto(f"{live_server.url}/admin/")
    page.fill("#id_username", admin_user.username)
    page.fill("#id_password", "password")
    page.click("input[type=submit]")
    page.wait_for_url(f"{live_server.url}/admin/")
    return page


def pytest_make_parametrize_id(val, argname):
    """Bytes may hold a timestamp, and all test processes must give a test the same name."""
    return argname if isinstance(val, bytes) else None


def pytest_terminal_summary(terminalreporter, config):
    if seed := config.getoption("randomly_seed", None):
        terminalreporter.write_line(f"To repeat this order, pass --randomly-seed={seed}")
