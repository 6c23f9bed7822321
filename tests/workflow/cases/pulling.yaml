SQL source, keys that do not fit the query:
  source: |
    SQL: {name: a, url: "sqlite:////a.db", query: "SELECT id, at FROM t WHERE at > :last", cursor: ts, key: idd}
  errors: |
    4:52: error: query: Leave out :last. Name a 'cursor', and its condition is added for you.
    4:101: error: cursor: The query has no column 'ts'. Choose from: id, at.
    4:110: error: key: The query has no column 'idd'. Did you mean 'id'?

SQL source, times that do not go together:
  source: |
    SQL: {name: a, url: "mssql+pyodbc://h/d", query: SELECT 1, overlap: 5m, seconds: 5, cron: "0 * * * *"}
  errors: |
    4:26: error: url: This source reads postgresql://, mysql://, mariadb:// and sqlite:///.
    4:74: error: overlap: This needs a 'cursor'.
    4:96: error: cron: Give 'seconds' or 'cron', not both.

HTTPPoll, two ways of paging, and a macro of a message:
  source: |
    HTTPPoll: {name: a, url: "https://a.example.org/${attr:filename}", paging: {page: p, offset: o}}
  errors: |
    4:31: error: url: ${attr:filename} needs a message, and a source receives none.
    4:81: error: paging: Give one of 'page', 'offset', 'next' and 'token'.

HTTPPoll, a token without its parameter:
  source: |
    HTTPPoll: {name: a, paging: {token: meta.next}}
  errors: |
    4:16: error: url: HTTPPoll needs this key, or 'secret_url': The address of the first page.
    4:34: error: paging: 'token' and 'param' go together.
