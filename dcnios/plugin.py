"""This is the only module of ours that a plug-in imports. docs/reference/plugin-interface.md introduces it.

Our own kinds and codecs are made of the same classes. On the NiFi host, this module has only the names of
`dcnios.sidecar.plugin`, which are those that jobs and codecs need.

Entry points
    An entry has the name that users write, which must not be in use. For a source and a destination of one
    name, point it at a tuple of both. If a plug-in fails to load, only the files that use it are refused.

Keys
    `setting` has `text`, `secret`, `per_message`, `integer`, `decimal`, `flag`, `choice`, `names`,
    `nifi_path`, `own_file`, `table` and `section`. Follow one with `.check(function)`, and then with
    `.required()` or `.default(value)`. An empty macro makes an optional key absent. `.never_empty()` refuses
    that, for a key whose absence would let more in. Give a job a `per_message` key's `for_sidecar()`, from
    which `filled(parts, message)` makes the value.

Kinds
    `components` names the jobs that users may schedule, and a source lists `POLL` there. `check` yields a
    `Diagnostic(key, message)` for values that do not go together. `packages` yields a
    `Requirement("yaml", "PyYAML")` for each library that a job imports. `can_replace` says that one delivery
    can overwrite another, so that the destination keeps order. A `PositionedSource` words its position for
    `status` in `show_position`, and serves `position --from` in `position_at`.

Codecs
    An option is a `str`, `int`, `bool`, `Literal` or frozen dataclass, or a `tuple[..., ...]` of these, and
    may be None. `__post_init__` may raise `BadOption(option, message)`. `mime_type` and `is_binary` describe
    the output. Set `can_be_joined` to False if two documents in a row are not a valid file.

    `batched` makes batches of `(record, length of its input)` pairs, and yields the good records before an
    error. `write_batches` writes the bytes that `encode(batch)` returns, and adds the record's number to a
    `ValidationError`. `BadInput` shows a caret between the line's text `before` and `after` the error.
    `TextCodec` adds the option `encoding`: read with `line_batches(read, self.encoding)`, and write with
    `TextEncoder(self.encoding).encode(text)`.

    To support `on_error: reject`, derive from `RecoveringCodec`, and define `read(read, reject=fail)`. At a
    bad record, yield the good ones before it, call `reject(BadRecord(error, Origin(line, text)))`, and read
    on. Yield a `LocatedBatch(records, origin)` if `origin(index)` can give a good record's `Origin`.
"""

from dcnios.flow.group import StepGroup
from dcnios.flow.position import PositionedGroup
from dcnios.flow.text import Secret, Text
from dcnios.kinds.shared.jobs import POLL, add_delivery, add_poll
from dcnios.kinds.shared.positions import PositionedSource
from dcnios.sidecar.plugin import (
    BadInput,
    BadOption,
    BadRecord,
    Batch,
    Codec,
    EncodeError,
    LocatedBatch,
    Message,
    Origin,
    Outputs,
    Park,
    Read,
    Record,
    RecoveringCodec,
    Reject,
    Retry,
    SourcePosition,
    TextCodec,
    TextEncoder,
    ValidationError,
    Write,
    batched,
    fail,
    filled,
    is_number,
    line_batches,
    number_text,
    own_or_only_branch,
    parse_number,
    read_records,
    reveal,
    with_position,
    write_batches,
)
from dcnios.workflow import setting
from dcnios.workflow.model import AlterationKind, DestinationKind, Diagnostic, Requirement, SourceKind
from dcnios.workflow.setting import Derived, Settings

__all__ = [
    "POLL",
    "AlterationKind",
    "BadInput",
    "BadOption",
    "BadRecord",
    "Batch",
    "Codec",
    "Derived",
    "DestinationKind",
    "Diagnostic",
    "EncodeError",
    "LocatedBatch",
    "Message",
    "Origin",
    "Outputs",
    "Park",
    "PositionedGroup",
    "PositionedSource",
    "Read",
    "Record",
    "RecoveringCodec",
    "Reject",
    "Requirement",
    "Retry",
    "Secret",
    "Settings",
    "SourceKind",
    "SourcePosition",
    "StepGroup",
    "Text",
    "TextCodec",
    "TextEncoder",
    "ValidationError",
    "Write",
    "add_delivery",
    "add_poll",
    "batched",
    "fail",
    "filled",
    "is_number",
    "line_batches",
    "number_text",
    "own_or_only_branch",
    "parse_number",
    "read_records",
    "reveal",
    "setting",
    "with_position",
    "write_batches",
]
