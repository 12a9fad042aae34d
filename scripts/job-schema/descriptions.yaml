# What editors and docs/reference.md say of each key. After a change, run `npm run docs`.
name: Names the job in messages, logs and output paths. By default, the file's name.
description: What the job is for.
enabled: With `false`, the run ends at once as `skipped`.
extends: A file of defaults for this one. Maps merge, anything else replaces, and `null` removes a key.
streams: Several jobs, by name. The file's other keys are their defaults.
input: "The job's own records, as a list, or `{ stream: NAME }` for another stream's rows."
input.each: Fields, each with a list or a var such as `vars.regions` that holds one. There is a record for every combination.
input.stream: The stream whose rows are this one's records.
vars: Constants or templates, worked out for each record, in order. `--var` and a message's `vars` override them.
datasources: "Named sets of values, such as `{ eu: { url: … }, us: … }`, or the path of a file of them."
instance: Picks one of `datasources` as `datasource`. It may be left out if there is only one.
when: A condition, or several. A record that doesn't pass is skipped and counted.
when.rules: Conditions on the record. Its result lists the indexes of those that held, as `matched`.
when.mustMatch: How many of the rules must hold. By default, all.
secrets: Settings for each secret, by its name.
secrets.*.optional: With `true`, the job runs without the secret, which then gives nothing.
secrets.*.hosts: Where it may go in a local run; on AWS the stack decides. Such as `api.example.com`, `*.example.com` or `http://host:8080`. A bare host means HTTPS on port 443.
concurrency: The most requests in flight, up to 10,000. Fetchline sends fewer if the API pushes back. With `1`, a record starts only when the one before it has ended.
order: Records for which this gives the same value go one at a time, in input order.
maxFailures: This many failed records are tolerated, and the run still succeeds. One more stops it. Unset, the run goes to the end, and is `failed` if any record is.
rate: Such as `10/s`, `600/m`, `5000/h` or `1/250ms`. Requests are evenly spaced, retries and pages too.
rate.limit: The rate, such as `10/s`.
rate.inFlight: The most requests at once, over all runs and workers. Give this, `limit` or both.
rate.key: Every worker and run with the same key shares the limits, and the wait after a 429. By default, the job's name.
deadline: The run stops after this long. Records that are not done are `unfinished`.
schedule: When a deployed job starts by itself. A start is skipped while the previous run is still going.
schedule.cron: Five-field Unix cron, such as `0 6 * * 1-5`.
schedule.timezone: The zone that `cron` is read in, such as `Europe/Paris`.
schedule.record: The run's one record.
schedule.input: The `s3://` location of the run's records, in place of `record`.
scheduledOnly: With `true`, a deployed job refuses any start but its schedule's.
logLevel: The lowest level that is logged. `debug` logs every response.
then: A job that runs with each of this job's rows as its `record`, and this job's record as `parent`.

request: The request that each record makes.
request.url: An `http` or `https` URL. Values from templates are percent-encoded, unless one starts the URL.
request.baseUrl: Goes before a `url` that isn't absolute, with one `/` between them.
request.encodeUrl: With `false`, the URL's own text is sent byte for byte.
request.method: Any HTTP method, in any letter case.
request.query: Parameters added to the URL's own. `null` leaves one out.
request.queryFormat: "How a list is sent: `repeat` as `k=1&k=2`, `brackets` as `k[]=1`, and `comma` as `k=1,2`."
request.headers: "A map, in which a list repeats the header, or text with one `Name: value` a line."
request.headersFromRecord: A regular expression. Record fields whose whole name matches are sent as headers.
request.dateHeader: Sends a `Date` header.
request.body: Exactly one kind of body. It goes with any method.
request.body.json: A value to send as JSON. Any text in it may be a template.
request.body.jsonl: A list to send as JSON Lines, `application/x-ndjson`. Every line ends with a newline.
request.body.form: Fields to send URL-encoded.
request.body.multipart: Fields to send as `multipart/form-data`. Each is a value, an attachment, or a list of those.
request.body.multipart.*.filename: The file name that the server is told.
request.body.multipart.*.contentType: The attachment's media type.
request.body.multipart.*.text: The attachment, as text.
request.body.multipart.*.base64: The attachment's bytes, in base64.
request.body.multipart.*.file: The attachment, as a path from the job file or an `s3://` URI.
request.body.text: Text to send as it is.
request.body.xml: XML to send. Values from templates are escaped.
request.body.base64: Bytes to send, in base64.
request.body.file: A file to stream, as a path from the job file or an `s3://` URI.
request.contentType: By default it follows the kind of body. Its `charset` is how text is encoded. A `Content-Type` in `headers` wins.
request.chunked: "Sends `Transfer-Encoding: chunked` in place of `Content-Length`."
request.idempotent: Whether sending it twice is harmless, so that it can be retried. By default true for GET, HEAD, OPTIONS, TRACE, PUT and DELETE.
request.cache: Sends identical idempotent requests once in a run, and gives each record the same answer.
request.idempotencyKey: The header in which the API takes an idempotency key. A record's page keeps its key on every attempt.
request.idempotencyKey.header: The header's name, such as `Idempotency-Key`.
request.idempotencyKey.value: A key of your own, in place of the generated one.
request.idempotencyKey.ttl: How long the API remembers a key. The request counts as idempotent until then.

auth: How requests prove who sends them.
auth.type: The scheme, which decides what other keys apply. A template may choose among `basic`, `digest`, `ntlm`, `auto` and `none`.
auth.username: For `basic`, `digest`, `ntlm` and `auto`. NTLM takes `DOMAIN\user`.
auth.password: The user's password, such as `{{ secret.password }}`.
auth.preemptive: Whether to send credentials before the server asks. By default true for `basic`, and false for `auto`.
auth.token: For `bearer`, the token. For `session`, an expression that finds it in the last login reply; leave it out if cookies carry the session.
auth.header: For `apiKey` and `session`, the header that carries the key or token. A session's default is `Authorization`.
auth.query: For `apiKey`, the query parameter that carries the key, in place of `header`.
auth.value: For `apiKey`, the key.
auth.grant: For `oauth2`, how a token is obtained.
auth.tokenUrl: For `oauth2`, the token endpoint.
auth.clientId: For `oauth2`, the client's id.
auth.clientSecret: For `oauth2`, the client's secret.
auth.clientAuth: For `oauth2`, whether the client's id and secret go in a Basic header or in the body.
auth.scope: For `oauth2`, the scopes to ask for.
auth.params: For `oauth2`, more form fields for the token request, such as `audience`.
auth.refreshToken: For the `refreshToken` grant. A rotated one is saved before it is used.
auth.privateKey: For the `jwtBearer` grant, an RSA, EC or Ed25519 key as PEM.
auth.claims: For the `jwtBearer` grant. `iat`, `exp`, `jti`, `aud` and `iss` are filled in unless you give them.
auth.expiredIf: For `oauth2`, `session` and `choice`, a condition on a response that means the token has expired, as a 401 does.
auth.login: For `session`, the request that logs in, or several in order. Each has the keys of `request`.
auth.prefix: For `session`, the text before the token. By default `"Bearer "` in `Authorization`, and none in another header.
auth.expiresIn: For `session`, how long a login lasts. An expression on the last reply gives seconds.
auth.service: For `sigv4`, the service's signing name, such as `execute-api`.
auth.region: For `sigv4`, the AWS region.
auth.credentials: For `sigv4`, the keys, or a template that gives them from a JSON secret.
auth.credentials.accessKeyId: The access key's id.
auth.credentials.secretAccessKey: The secret access key.
auth.credentials.sessionToken: The session token of temporary keys.
auth.by: For `choice`, the name of the option to use.
auth.options: For `choice`, the ways to log in, by name. Each has the keys of `auth`, of any type but `sigv4`.
auth.role: For `sigv4`, one of the stack's `signingRoles`, in place of `credentials`.

connection: Timeouts, redirects, TLS and proxies.
connection.connectTimeout: The time to connect, the TLS handshake included.
connection.readTimeout: The longest silence between bytes.
connection.timeout: The time for a whole attempt, redirects included. At most `13m` on AWS.
connection.redirects: How many to follow. `0` hands back the 3xx, and `manual` also accepts it after a POST.
connection.forwardAuthTo: Other hosts that still get credentials on a redirect or next page, within each secret's own hosts.
connection.httpsOnly: Blocks plain HTTP, on redirects and next pages too.
connection.http2: Offers HTTP/2 over TLS.
connection.tls: Which servers to trust, and a client certificate.
connection.tls.ca: The authorities to trust in place of Node's, as PEM.
connection.tls.cert: The client certificate, as PEM.
connection.tls.key: The client certificate's private key, as PEM.
connection.tls.passphrase: The passphrase of `key`.
connection.tls.trustStore: A JKS or PKCS#12 store of certificates to trust. It has the keys of `keyStore`.
connection.tls.keyStore: A JKS or PKCS#12 store with the client certificate, in place of `cert` and `key`.
connection.tls.keyStore.file: The store's path.
connection.tls.keyStore.base64: The store's bytes, in place of `file`.
connection.tls.keyStore.password: The store's password.
connection.tls.trustedHostname: A name that the server's certificate may bear in place of the URL's host.
connection.tls.minVersion: The oldest TLS version to accept.
connection.tls.verify: With `false`, any certificate is accepted, so anyone on the way can read the traffic.
connection.proxy: A proxy's URL, or `false` for none. By default `HTTP_PROXY`, `HTTPS_PROXY` and `NO_PROXY` decide.
connection.proxy.url: The proxy's `http` or `https` URL.
connection.proxy.auth: The proxy's `type`, `username`, `password` and `preemptive`, as under `auth`.

cookies: Cookies to start with, and to carry between records.
cookies.send: "`Set-Cookie` lines, as a result's `cookies` gives them."
cookies.accumulate: "Which cookies later records inherit. Anything but a plain `none` implies `concurrency: 1`."

response: How a response is read, and where its items are.
response.as: How to read the body. `auto` reads JSON if the job takes items or fields, and else goes by the Content-Type. `file` streams it to the run's `files/`.
response.maxSize: "The largest body, once unpacked. By default `50MiB`. With `as: file` there is no default limit, except on how far a compressed body may expand."
response.file: "With `as: file`, the name under `files/`, where `{{ file.name }}` is the one in `Content-Disposition`. By default `<index>-<page>.<ext>`."
response.items: Picks the items, such as `body.data`. Each gives a row.
response.xpath: "With `as: xml` or `html`, picks the items: one for each match."
response.namespaces: The URI of each prefix that the job's XPaths use.
response.fields: An item's fields, each as an XPath from the match.

paging: How to get the next page.
paging.type: A way of paging, a preset for a known API, or a name from `pagingModels`.
paging.next: For `url` and `cursor`, the next page's URL or cursor. Paging ends when it is empty.
paging.param: The name that the cursor, offset or page number is sent under. By default `offset` and `page` for those types.
paging.start: The first cursor, offset (by default 0) or page number (by default 1). It may be a template.
paging.encoded: For `cursor`, says that it comes percent-encoded already.
paging.keepParams: For `url`, query parameters that are sent again if the next URL leaves them out.
paging.total: The number of items in all. A record that ends more than a tenth short of it fails. It also ends `offset` and `page` paging.
paging.totalPages: For `page`, the number of pages in all.
paging.estimate: Says that the total is a guess, so it neither ends paging nor fails a record.
paging.script: For `script`, the code that pages. Each part is JavaScript, or a map with `python`.
paging.script.setup: Runs before the first page.
paging.script.next: Runs after each page. It changes `request`, or clears it to end paging.
paging.connection: For `relay`, where the connection is, such as `body.data.orders`.
paging.size: How many items to ask for in a page.
paging.sizeParam: The name that `size` is sent under.
paging.in: Where `param` and `sizeParam` go; by default, the query. In a JSON body they are dotted paths.
paging.request: Keys of `request` for pages after the first. `query` and `headers` merge; `body` replaces, and `null` removes it.
paging.while: Paging ends when this is false, even if there is a next page.
paging.ahead: How many pages may be in flight beyond the one that is awaited. By default as many as `concurrency` allows if the total is known, and otherwise none.
paging.maxPages: Ends paging as a success. The record counts as `truncated` if more may have remained.
paging.combine: "Gives one row for each record: the list of its rows."
pagingModels: Paging types of your own, each with the keys of `paging`, or the path of a file of them.

retry: When to try again, and how long to wait. `false` never does.
retry.on: By default 408, 429, 500, 502-504, 520-524, 529, 530 and `network`; for a request that isn't idempotent, only 429 and a failure to connect.
retry.if: Also retries when this is true.
retry.script: JavaScript that asks for a retry by setting `request.retry`.
retry.script.python: The script in Python, in place of JavaScript.
retry.max: Retries for each page. `unlimited` runs to `timeout` or the run's deadline. If you write it, it also counts the failures that overload or an outage causes.
retry.delay: The first wait.
retry.factor: Each wait is this many times the last.
retry.maxDelay: The longest that the wait grows to.
retry.jitter: Up to this share is added to each wait, at random.
retry.after: The shortest wait in seconds, for an API that gives it in the body.
retry.timeout: The total time to keep trying one page.
retry.outage: How long records wait for an origin that is down, without using retries.

error: What counts as an error, and what follows from one.
error.on: The statuses that are errors once retries are over. No response is always an error.
error.except: Exceptions to `on`.
error.if: Also an error when this is true.
error.script: JavaScript that marks an error by setting `response.error`, or a map with `python`.
error.action: With `warn` or `ignore`, a failed record is still written and counted, but doesn't fail or stop the run. `warn` also logs it.
error.maxBody: Where an error's body is cut.
error.penalty: Delays the result-queue message of a failed or stopped run, by up to `15m`.

output: What is written.
output.row: An expression, or a map of column to expression. By default the item, else the result.
output.where: Only rows for which this is true are kept.
output.format: The format of the rows file. `json` is one array, and `zip` has an entry for each response body.
output.types: A map of column to `string`, `integer`, `number`, `decimal(p,s)`, `boolean`, `date`, `timestamp` or `json`. A value that doesn't fit exactly fails its record.
output.flatten: With `true`, nested objects become columns such as `who.name`. Text sets the separator.
output.unique: Only the first row with each value of this is kept. With `incremental`, unchanged rows that an earlier run gave are dropped too.
output.keepEmpty: A record with no items still gives one row, with `item` as `null`.
output.csv: How `format` `csv` is written.
output.csv.delimiter: The character between cells.
output.csv.bom: Starts the file with a byte-order mark, which tells Excel that it is UTF-8.
output.csv.formulas: With `keep`, a cell that a spreadsheet would run as a formula gets no leading `'`.
output.files: 'With `false`, the job''s messages default to `"output": false`, so a result that fits in the summary is not written to S3. On one machine it changes nothing.'
output.record: Which record fields a result carries. `used` are those that the job reads. Errors carry all.
output.errors: With `inline`, or statuses, those failed results are also written as rows.
output.retried: Also writes each attempt that was retried to the errors.
output.emit: In a job with `then`, also writes its own rows.
output.cookies: Gives each result its `cookies`.

batch: Sends several records in one request, which reads them as the list `records`. Rows, errors and reruns stay by record.
batch.size: The most records in a request.
batch.maxBytes: The largest body. A record that is too large alone fails as `size`.
batch.results: The list of results, paired with the records by position. Without it, the records share the response.
batch.key: Pairs results with records by value, compared as text. A record may then have no item, or several.
batch.key.record: The value that names a record.
batch.key.item: The same value in a result.
batch.failIf: True for an `item` whose record has failed.
batch.retryIf: True for an `item` whose record is to be sent again, under `retry`.

poll: Repeats the request until its response is ready.
poll.until: True when the response is ready.
poll.failIf: True when it never will be. The record then fails.
poll.every: The wait between requests.
poll.timeout: The record fails if it isn't ready by then.

incremental: Remembers how far each record got, and gives that to the next run as `since`.
incremental.value: What to remember, from each item, or from each page if it reads no `item`. Without it, a job with `windows` remembers where they ended.
incremental.start: The value of `since` in the first run.
incremental.keep: Keeps the greatest value, or the last one, as for a cursor.
incremental.lookback: Taken off a stored date or epoch time, for rows that appear late.
windows: Cuts a range of dates into windows, each with its own requests, which read `window.from`, `window.to` and `window.last`.
windows.from: Where the range starts, as a date or a time.
windows.to: Where the range ends, exclusive. Without it, the run's start.
windows.step: How long a window is. `1mo` is a month. ISO 8601, such as `P7D`, will do too. Days and months follow the calendar of `timezone`.
windows.format: How a window's bounds are written, which is `iso`, `date`, `epoch`, `epochMs` or a JSONata picture.
windows.timezone: The zone of the calendar, and of a `from` or `to` that has none.
windows.splitIf: If true of a window's first page, that page is dropped and the window is halved.
