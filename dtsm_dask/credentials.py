"""Find and remove the credentials of URLs in text: user info and signed queries."""

import re

# In these schemes, the text before "@" is a path, a container or a repository.
_SCHEMES_WITHOUT_USER_INFO = (
    "file|local|memory|zip|tar|libarchive|simplecache|filecache|blockcache|git|github|hf"
)
# In these, user info without a password is an account or a container, not a token.
_SCHEMES_WITH_ACCOUNT_NAME = "abfss?|wasbs?|az|oci|s?ftp|ssh|smb|(?:web)?hdfs"

# A character of the current URL, which ends where the next URL of a chain or a list starts.
_URL_CHARACTER = r"(?:(?!::\w+:/|(?<=\w)://)\S)"
_QUALIFIED_HOST = r"(?:\[[\da-f:.]+\]|localhost|[\w-]+(?:\.[\w-]+)+|[\w-]+:\d+)(?![^\s/?#]*@)"
# A password may contain "/" and "@", and so may a path. The password ends at the first "@" before
# a qualified host, or else at the last one. In "host:80/a@b", the digits are a port.
_USER_AND_PASSWORD = rf"""
    [^\s/:?\#\[]* : (?!\d+[/?\#])
    (?: {_URL_CHARACTER}*? @ (?={_QUALIFIED_HOST})
      | {_URL_CHARACTER}* @
      | (?!\d+\b) [^\s/@]+ (?: (?<![:.,]) [ ] [^\s/@]+ ){{1,4}} @ )
"""
# The second slash is optional, because pathlib collapses "//".
_USER_INFO = re.compile(
    rf"""
    (?P<prefix>
        (?<![\w+-]) (?!(?:{_SCHEMES_WITHOUT_USER_INFO}):)
        (?> (?P<account_scheme>{_SCHEMES_WITH_ACCOUNT_NAME}): | [a-z][\w+-]+: ) //?+
    )
    (?P<user_info> {_USER_AND_PASSWORD} | (?(account_scheme)(?!)|[^\s/?\#]+@) )
    """,
    re.IGNORECASE | re.VERBOSE,
)
# As fsspec leaves it in a path. Drive letters, e-mail addresses and image digests do not match.
_USER_INFO_WITHOUT_SCHEME = re.compile(
    rf"""
    (?: (?<![^\s'"`(=]) | (?<=::) ) (?!mailto:) [\w.%+-]{{2,}} : (?![:/]|\d+/)
    {_URL_CHARACTER}+ @ (?!sha256:)
    (?= [\w.-]+ (?:/|:\d) | [\d.]+ (?![\w.-]) | [\w-]++ (?!\.\w) )
    """,
    re.IGNORECASE | re.VERBOSE,
)

# Punctuation at the end belongs to the enclosing sentence.
_QUERY_VALUE = r"""(?:(?!::\w+:/)\S)*?(?=[.,:;)>'"`]*(?:\s|$)|::\w+:/)"""
_HTTP_QUERY = re.compile(
    rf"(?P<prefix>\bhttps?:/[^\s?]*)\?(?:[^\s/=]*=|[\w%-]{{16}}){_QUERY_VALUE}", re.IGNORECASE
)
# Outside HTTP, "?" is also a glob character, so only known parameter names count.
_SIGNED_QUERY = re.compile(
    r"\?(?:[^\s?]*&)?(?:[\w-]*[-_])?"
    r"(?:sig|signature|token|(?:api|access|account)?key|secret|password|credential|auth)="
    + _QUERY_VALUE,
    re.IGNORECASE,
)
# The repr of an aiohttp error lists the request headers, which encode the user info.
_AUTHORIZATION_HEADER = re.compile(r"(?<=Authorization': ')[^']+", re.IGNORECASE)


def redact_credentials(text: str) -> str:
    """Return ``text`` without the user info and the signed query of any URL in it.

    A URL may be part of an fsspec chain, and may have lost its scheme or one slash of ``://``.
    """
    if "@" in text:
        text = _USER_INFO_WITHOUT_SCHEME.sub("", _USER_INFO.sub(r"\g<prefix>", text))
    if "?" in text:
        text = _SIGNED_QUERY.sub("", _HTTP_QUERY.sub(r"\g<prefix>", text))
    return _AUTHORIZATION_HEADER.sub("", text)


def has_credentials(text: str) -> bool:
    """Return whether ``redact_credentials`` would change ``text``."""
    return redact_credentials(text) != text


def find_user_info(text: str) -> list[str]:
    """Return the user info, including its final ``@``, of each URL with a scheme in ``text``."""
    return [match["user_info"] for match in _USER_INFO.finditer(text)]
