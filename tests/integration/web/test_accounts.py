import pytest
from django.test import Client
from knox.models import AuthToken

from annotations.accounts.models import User
from annotations.accounts.services import get_setup_path
from annotations.projects.models import Role
from tests.support.factories import UserFactory
from tests.support.forms import get_sign_up_data, post_form
from tests.support.server import PASSWORD

NEW_PASSWORDS = dict.fromkeys(("new_password1", "new_password2"), "a different passphrase")


def sign_in(username, password=PASSWORD, **options):
    return Client().post("/sign-in/", {"username": username, "password": password}, **options).status_code


def get_token_status(token):
    return Client().get("/api/v1/projects/", HTTP_AUTHORIZATION=f"Token {token}").status_code


@pytest.fixture
def user_client(member):
    client = member(Role.ANNOTATOR, "annotator")
    client.user.set_password(PASSWORD)
    client.user.save()
    client.force_login(client.user)
    return client


@pytest.fixture
def superuser_client(db):
    client = Client()
    client.force_login(UserFactory(is_superuser=True))
    return client


@pytest.fixture
def reset_link(user_client, superuser_client):
    return superuser_client.post("/people/", {"person": user_client.user.pk}).context["link"]


def reset_password(link):
    client = Client()
    client.post(client.get(link).url, NEW_PASSWORDS)


def test_setup_link_works_once(db):
    link = get_setup_path()
    assert Client().post(link, get_sign_up_data("owner")).url == "/"
    assert Client().post(link, get_sign_up_data("second")).status_code == 403
    assert User.objects.get().is_superuser


def test_wrong_setup_token_is_rejected(db):
    assert Client().post("/setup/wrong/", get_sign_up_data("owner")).status_code == 403


def test_lockout_applies_to_one_username_at_one_address(user_client):
    User.objects.create_user("colleague", password=PASSWORD)
    assert [sign_in("annotator", f"wrong {index}") for index in range(5)] == [200, 200, 200, 200, 429]
    assert sign_in("annotator") == 429
    assert sign_in("colleague") == 302
    assert sign_in("annotator", REMOTE_ADDR="127.0.0.2") == 302


def test_token_works_until_revoked(user_client):
    token = post_form(user_client, "/account/", {"new_token": ""}).context["new_token"]
    assert get_token_status(token) == 200
    user_client.post(f"/account/tokens/{AuthToken.objects.get().token_key}/revoke/")
    assert get_token_status(token) == 401


def test_password_change_revokes_tokens(user_client):
    _, token = AuthToken.objects.create(user_client.user)
    post_form(user_client, "/account/", {"old_password": PASSWORD, **NEW_PASSWORDS})
    assert get_token_status(token) == 401
    assert user_client.get("/account/").status_code == 200


def test_name_change_keeps_tokens(user_client):
    _, token = AuthToken.objects.create(user_client.user)
    post_form(user_client, "/account/", {"first_name": "Day shift"})
    assert str(User.objects.get()) == "Day shift"
    assert get_token_status(token) == 200


def test_project_owner_cannot_create_reset_link(user_client, member):
    assert post_form(member(Role.OWNER), "/people/", {"person": user_client.user.pk}).status_code == 403


def test_reset_link_works_once(reset_link):
    reset_password(reset_link)
    assert sign_in("annotator", NEW_PASSWORDS["new_password1"]) == 302
    assert "no longer works" in Client().get(reset_link).text


def test_password_reset_ends_existing_access(user_client, reset_link):
    _, token = AuthToken.objects.create(user_client.user)
    reset_password(reset_link)
    assert get_token_status(token) == 401
    assert user_client.get("/api/v1/projects/").status_code == 401


def test_closed_account_has_no_access(user_client, superuser_client):
    _, token = AuthToken.objects.create(user_client.user)
    superuser_client.post("/people/", {"person": user_client.user.pk, "active": "no"})
    assert sign_in("annotator") == 200
    assert get_token_status(token) == 401
