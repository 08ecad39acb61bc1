import pytest
from hypothesis import given
from hypothesis import strategies as st

from signoff.core.redaction import DIAGNOSTIC_LIMIT, StreamRedactor, likely_secrets, redact

SECRET = "Zq9x7Lm2Pw4Rt8Vb"
LINES = [
    f"X-API-Key: {SECRET}",
    f"GET /?token={SECRET}&page=2",
    f"GET /models?key={SECRET}",
    f"Authorization: Basic {SECRET}==",
    f"sent Bearer {SECRET}",
    f"eyJhbGciOi.{SECRET}.signature",
    *(f"using {prefix}{SECRET}" for prefix in ("sk-", "sk-ant-api03-", "ghp_", "AIza", "xoxb-", "glpat-")),
    f"AKIA{SECRET.upper()}",
    f"https://me:{SECRET}@example.com/repo",
    f'{{"apiKey": "two words {SECRET}"}}',
    f'"{{\\"apiKey\\":\\"{SECRET}\\"}}"',
    f"AWS_SECRET_ACCESS_KEY={SECRET}",
    f"agent --api-key {SECRET} --verbose",
    f"\x1b[3mtoken\x1b[0m\x1b[2m=\x1b[0m{SECRET}",
    f"\x1b[1msk-{SECRET}",
    f"-----BEGIN RSA PRIVATE KEY-----\n{SECRET}\n-----END RSA PRIVATE KEY-----",
]
HARMLESS = [
    "commit 3f786850e387550fdab836ed7e6dc881de23001b",
    "session 123e4567-e89b-12d3-a456-426614174000",
    "max_tokens: 4096, task-scheduler-queue is full",
    "http://127.0.0.1:4096/path@2",
    "the bearer of bad news",
    "余额不足，请充值",
]


@pytest.mark.parametrize("line", LINES)
def test_a_secret_is_taken_out_once_and_for_all(line):
    redacted = redact(line)
    assert SECRET.lower() not in redacted.lower() and "[redacted]" in redacted
    assert redact(redacted) == redacted


@pytest.mark.parametrize("line", HARMLESS)
def test_shas_uuids_and_prose_stay(line):
    assert redact(line) == line


def test_a_known_secret_that_holds_another_goes_whole():
    assert redact("open sesame-1234", ["sesame", "sesame-1234", ""]) == "open [redacted]"


@given(st.lists(st.sampled_from([*LINES, *HARMLESS, f"plain {SECRET}!"]), max_size=5), st.integers(1, 40))
def test_any_chunking_gives_the_same_text_and_no_peek_shows_part_of_a_secret(lines, size):
    text = "".join(line + "\n" for line in lines)
    redactor = StreamRedactor([f"{SECRET}!"])
    released = ""
    for start in range(0, len(text), size):
        released += redactor.feed(text[start : start + size])
        assert SECRET[:4].lower() not in redactor.peek().lower()
    assert released == redact(text, [f"{SECRET}!"])


def test_an_unfinished_line_can_be_read_before_and_at_the_end():
    redactor = StreamRedactor()
    assert redactor.feed("Enter your password:") == ""
    assert redactor.peek() == "Enter your password:"
    assert redactor.finish() == "Enter your password:\n"


def test_an_endless_line_is_cut_with_a_notice_and_the_next_is_kept():
    redactor = StreamRedactor()
    released = redactor.feed("word " * 14_000 + "sk-Zq9") + redactor.feed("x7Lm2Pw4Rt8Vb\nnext\n")
    assert released.endswith("word … (rest of a long line left out)\nnext\n")


def test_a_private_key_with_no_end_does_not_hide_all_later_output():
    assert StreamRedactor().feed("-----BEGIN PRIVATE KEY-----\n" + "line\n" * 300 + "crash\n").endswith("crash\n")


@pytest.mark.timeout(60)
@pytest.mark.parametrize("unit", ["eyJ-", "://a:", "bearer ", "token ", " ", "sk-", "-----BEGIN ", "\x1b[1", 'token="'])
def test_repeated_beginnings_of_secrets_do_not_make_it_hang(unit):
    assert redact(unit * (400_000 // len(unit)) + "\nend").endswith("end")


def test_likely_secrets_are_given_by_line_and_kind():
    assert list(likely_secrets(f"fine\nsk-{SECRET}\n")) == [(2, "API key")]


@pytest.mark.parametrize("filler", ["word ", "a line\n"])
@pytest.mark.parametrize("inside", [5, 15, 25])
def test_a_long_diagnostic_keeps_its_ends_and_no_part_of_a_secret_that_the_cut_falls_in(filler, inside):
    secret, side = " password=QZQZQZQZQZQZQZQZQZQZ ", (filler * DIAGNOSTIC_LIMIT)[: DIAGNOSTIC_LIMIT // 2 - inside - 5]
    kept = redact(f"first{side}{secret}{filler * 100_000}{secret}{side}last.")
    assert kept.startswith("first") and kept.endswith("last.") and len(kept) < DIAGNOSTIC_LIMIT + 100
    assert "Q" not in kept


def test_a_private_key_whose_start_is_cut_off_is_left_out():
    key = "-----BEGIN PRIVATE KEY-----\n" + "QZQZQZQZ\n" * 400 + "-----END PRIVATE KEY-----\n"
    assert "Q" not in redact("a line\n" * DIAGNOSTIC_LIMIT + key + "b\n" * (DIAGNOSTIC_LIMIT // 4 - 500))
