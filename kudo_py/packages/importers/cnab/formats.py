"""The formats of JSON Schema as RE2 patterns, since a package's `schema` checks no `format`."""

_LEAP_YEAR = r"(\d\d(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00)"
_MONTH_AND_DAY = (
    r"((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)"
)
_DATE = rf"(\d{{4}}-{_MONTH_AND_DAY}|{_LEAP_YEAR}-02-29)"
_CLOCK = r"([01]\d|2[0-3]):[0-5]\d"
_TIME = rf"{_CLOCK}:([0-5]\d|60)(\.\d+)?([Zz]|[+-]{_CLOCK})"
_HOURS = r"T(\d+H(\d+M)?(\d+S)?|\d+M(\d+S)?|\d+S)"
_DAYS = r"(\d+Y(\d+M)?(\d+D)?|\d+M(\d+D)?|\d+D)"

_OCTET = r"(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_IPV4 = rf"({_OCTET}\.){{3}}{_OCTET}"
_HEX = "[[:xdigit:]]"
_LABEL = "[[:alnum:]]([[:alnum:]-]{0,61}[[:alnum:]])?"
_HOST = rf"{_LABEL}(\.{_LABEL})*"
_NOT_ASCII = r"\x{a0}-\x{10ffff}"
_ESCAPE = f"%{_HEX}{{2}}"
_POINTER = "(/([^~/]|~[01])*)*"
_VARIABLE = rf"(\w|{_ESCAPE})(\.?(\w|{_ESCAPE}))*(:[1-9]\d{{0,3}}|\*)?"


def _ipv6() -> str:
    """Return eight groups, or fewer around one `::`. The last two may be an IPv4 address."""
    group = "[0-9a-f]{1,4}"

    def at_most(count: int) -> str:
        return f"(({group}:){{0,{count - 1}}}{group})?" if count else ""

    with_tail = [f"({group}:){{6}}"]
    with_tail += (f"{at_most(before)}::({group}:){{{5 - before}}}" for before in range(6))
    forms = [f"({'|'.join(with_tail)})({group}:{group}|{_IPV4})"]
    forms += [f"{at_most(6)}::{group}", f"{at_most(7)}::"]
    return f"(?i:{'|'.join(forms)})"


def _email(more: str) -> str:
    """Return an address of RFC 5321, which may also hold the characters `more`."""
    atom, label = rf"[\w!#$%&'*+/=?^`{{|}}~{more}-]+", f"[[:alnum:]{more}]+"
    name = f"{label}(-+{label})*"
    local = rf'({atom}(\.{atom})*|"([ !#-\[\]-~{more}]|\\[ -~])*")'
    return rf"{local}@({name}(\.{name})*|\[({_IPV4}|IPv6:[[:xdigit:]:.]+)\])"


def _uri(more: str, *, may_be_relative: bool) -> str:
    """Return a URI of RFC 3986, which may also hold the characters `more`."""

    def any_of(others: str) -> str:
        return rf"([\w.~!$&'()*+,;={more}{others}-]|{_ESCAPE})"

    authority = rf"//({any_of(':')}*@)?(\[[\w:.]+\]|{any_of('')}*)(:\d*)?"
    scheme, rest = "[[:alpha:]][[:alnum:]+.-]*:", f"(/{any_of(':@/')}*)?"
    rooted = f"{authority}{rest}|/({any_of(':@')}+{rest})?"
    if may_be_relative:
        start = f"({scheme})?({rooted})?|({scheme}{any_of(':@')}+|{any_of('@')}+){rest}"
    else:
        start = f"{scheme}({rooted}|{any_of(':@')}+{rest})?"
    return rf"({start})(\?{any_of(':@/?')}*)?(#{any_of(':@/?')}*)?"


_IDN_LABEL = f"[[:alnum:]{_NOT_ASCII}]+(-+[[:alnum:]{_NOT_ASCII}]+)*"
_FORMATS = {
    "date": _DATE,
    "time": _TIME,
    "date-time": f"{_DATE}[Tt]{_TIME}",
    "duration": rf"P({_DAYS}({_HOURS})?|{_HOURS}|\d+W)",
    "email": _email(""),
    "idn-email": _email(_NOT_ASCII),
    "hostname": rf"{_HOST}\.?",
    "idn-hostname": rf"{_IDN_LABEL}(\.{_IDN_LABEL})*\.?",
    "ipv4": _IPV4,
    "ipv6": _ipv6(),
    "uri": _uri("", may_be_relative=False),
    "uri-reference": _uri("", may_be_relative=True),
    "iri": _uri(_NOT_ASCII, may_be_relative=False),
    "iri-reference": _uri(_NOT_ASCII, may_be_relative=True),
    "uri-template": rf"([^\x00-\x20{{}}]|\{{[+#./;?&=,!@|]?{_VARIABLE}(,{_VARIABLE})*\}})*",
    "uuid": f"{_HEX}{{8}}(-{_HEX}{{4}}){{3}}-{_HEX}{{12}}",
    "json-pointer": _POINTER,
    "relative-json-pointer": rf"(0|[1-9]\d*)(#|{_POINTER})",
}

PATTERNS = {name: f"^({pattern})$" for name, pattern in _FORMATS.items()}
UNCHECKED = {"regex"}
"""The formats that no pattern can describe."""
