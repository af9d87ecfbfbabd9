-- schema.py fills in what stands in braces, from `PageFacts`.

-- Facts: the URLs that were found and what came back. New rules rewrite only extracted items.

CREATE TABLE meta (
    key TEXT PRIMARY KEY,
    value TEXT NOT NULL  -- JSON
) WITHOUT ROWID;

-- One row per URL, and one more for each POST or deliberate repeat of it.
CREATE TABLE tasks (
    id INTEGER PRIMARY KEY,
    url TEXT NOT NULL,
    variant TEXT NOT NULL,
    spelling TEXT,  -- what is sent, where that is not `url`
    UNIQUE (url, variant)
);

CREATE TABLE seeds (
    id INTEGER PRIMARY KEY,
    task INTEGER NOT NULL,
    sitemap TEXT,  -- NULL for a start URL
    remark TEXT,
    outdated INTEGER NOT NULL DEFAULT 0,  -- its sitemap is being read again
    lastmod TEXT,  -- as the sitemap has it
    hreflang TEXT  -- in an audit, a JSON list of the code and URL of each translation
);
CREATE INDEX seeds_by_task ON seeds (task);

CREATE TABLE visits (
    task INTEGER PRIMARY KEY,
    {visit_columns},
    outdated INTEGER NOT NULL DEFAULT 0,  -- it is to be fetched again
    change TEXT,
    stale TEXT,  -- the failure because of which this older copy is kept
    stale_since REAL,
    ask_again INTEGER NOT NULL DEFAULT 0,  -- it may have failed in an outage
    confirmed_at REAL,  -- by a 304
    failing INTEGER  -- the status of that failure if its host was up, and 0 for no response
);
-- Few rows are in these, and they spare each run a scan of every page.
CREATE INDEX outdated_visits ON visits (task) WHERE outdated;
CREATE INDEX visits_to_ask_again ON visits (task) WHERE ask_again;
CREATE INDEX stale_visits ON visits (task) WHERE stale NOT NULL;
CREATE INDEX changed_visits ON visits (change) WHERE change NOT NULL;
CREATE INDEX script_shells ON visits (task) WHERE script_shell;

CREATE TABLE bodies (
    task INTEGER PRIMARY KEY,
    html BLOB NOT NULL  -- UTF-8, compressed with zlib
);

CREATE TABLE links (
    source INTEGER NOT NULL,
    position INTEGER NOT NULL,
    target INTEGER NOT NULL,  -- as it resolved, before any rewriting
    kind TEXT NOT NULL,
    anchor_text TEXT NOT NULL,
    rel TEXT NOT NULL,
    remark TEXT,
    PRIMARY KEY (source, position)
) WITHOUT ROWID;

CREATE TABLE assets (
    source INTEGER NOT NULL,
    url TEXT NOT NULL,
    kind TEXT NOT NULL,
    PRIMARY KEY (source, url)
) WITHOUT ROWID;

CREATE TABLE fragment_links (
    source INTEGER NOT NULL,
    url TEXT NOT NULL,
    fragment TEXT NOT NULL,
    anchor_text TEXT NOT NULL,
    PRIMARY KEY (source, url, fragment)
) WITHOUT ROWID;

CREATE TABLE anchors (
    task INTEGER PRIMARY KEY,
    names TEXT NOT NULL  -- a JSON list
);

CREATE TABLE items (
    id INTEGER PRIMARY KEY,
    task INTEGER NOT NULL,
    item TEXT NOT NULL,
    typed TEXT,  -- a Scrapy item's class and types, for its feed exporters
    scrapy_item INTEGER  -- the position in `scrapy_items` of what the pipelines made it from
);
CREATE INDEX items_by_scrapy_item ON items (scrapy_item) WHERE scrapy_item NOT NULL;
CREATE INDEX items_by_task ON items (task);

-- The items that `runspider -o` has added to each file, so that a later run adds only the rest.
CREATE TABLE appended (
    feed TEXT NOT NULL,
    items BLOB NOT NULL,  -- a hash of each, joined
    -- A hash of the file as it was, until the new one is known to have replaced it.
    unless_still TEXT
);

-- Each request that Scrapy scheduled, when it runs the spider.
CREATE TABLE scrapy_requests (
    id INTEGER PRIMARY KEY,
    task INTEGER NOT NULL,  -- 0 unless its URL is http or https
    parent INTEGER,  -- the request whose response led to it
    key TEXT NOT NULL,  -- how it is recognized if its parent makes it again
    fingerprint BLOB,  -- NULL with dont_filter
    request TEXT,  -- JSON; NULL if it cannot be stored, or is no longer needed
    has_secret INTEGER NOT NULL,  -- a body or credentials, which are in the session file
    is_done INTEGER NOT NULL
);

-- Each item as it entered Scrapy's pipelines, for as long as the crawl may be resumed.
CREATE TABLE scrapy_items (
    position INTEGER PRIMARY KEY,
    request INTEGER,  -- NULL for an item from the spider's `start`
    encrypted BLOB,  -- a Fernet token of its JSON; NULL if it left the pipelines unchanged
    is_lost INTEGER NOT NULL  -- it cannot be stored, so its request is made again on resume
);
CREATE INDEX scrapy_items_by_request ON scrapy_items (request);

-- What a node was given before its visit, by a seed list or by plugins.
CREATE TABLE notes (
    task INTEGER PRIMARY KEY,
    greeted INTEGER NOT NULL,
    user_data TEXT,
    metadata TEXT
);

CREATE TABLE problems (
    task INTEGER,  -- NULL where no page is concerned, as for a sitemap
    url TEXT NOT NULL,
    source TEXT NOT NULL,
    message TEXT NOT NULL
);
CREATE INDEX problems_by_task ON problems (task);

CREATE TABLE origins (
    origin TEXT PRIMARY KEY,
    robots BLOB,
    fetched_at REAL NOT NULL,
    reason TEXT,  -- why nothing could be requested here
    detail TEXT,
    answered INTEGER NOT NULL
);

CREATE TABLE probes (
    url TEXT PRIMARY KEY,
    state TEXT NOT NULL,
    status INTEGER,
    location TEXT,
    detail TEXT,
    outdated INTEGER NOT NULL DEFAULT 0,
    size INTEGER,  -- by Content-Length
    wall TEXT  -- what kept a robot from the answer, where the status does not say
) WITHOUT ROWID;

-- What the site's style sheets load.
CREATE TABLE sheet_assets (
    sheet TEXT NOT NULL,
    url TEXT NOT NULL,
    kind TEXT NOT NULL,
    PRIMARY KEY (sheet, url)
) WITHOUT ROWID;

-- What an extension keeps from one run to the next.
CREATE TABLE extension_state (
    extension TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (extension, key)
) WITHOUT ROWID;

-- Verdicts: what the rules make of the facts. A replay rebuilds these tables.

CREATE TABLE verdicts (
    task INTEGER PRIMARY KEY,
    node INTEGER NOT NULL,  -- the task that stands for this URL in the graph
    step INTEGER NOT NULL,
    state TEXT NOT NULL,
    reason TEXT,
    detail TEXT,
    depth INTEGER,
    level INTEGER,  -- the depth, with sitemap entries at 0; NULL if never admitted
    hops INTEGER NOT NULL,
    priority INTEGER NOT NULL,
    parent INTEGER,
    claim TEXT,
    origin TEXT,  -- while it is queued
    place INTEGER  -- in the queue
);
CREATE INDEX queue ON verdicts (reason, origin, place) WHERE state = 'queued';
CREATE INDEX further_tasks ON verdicts (state) WHERE node != task;

-- Why the last run left an origin's queued tasks, for those that have no reason of their own.
CREATE TABLE holds (
    origin TEXT PRIMARY KEY,
    reason TEXT NOT NULL,
    detail TEXT
) WITHOUT ROWID;

-- The number of URLs with each verdict.
CREATE TABLE totals (
    state TEXT NOT NULL,
    reason TEXT NOT NULL,  -- '' for none
    detail TEXT NOT NULL,
    urls INTEGER NOT NULL,
    PRIMARY KEY (state, reason, detail)
) WITHOUT ROWID;

-- Only for a link that was rewritten or is not followed.
CREATE TABLE link_verdicts (
    source INTEGER NOT NULL,
    position INTEGER NOT NULL,
    target INTEGER NOT NULL,
    refusal TEXT,
    PRIMARY KEY (source, position)
) WITHOUT ROWID;

-- History: the runs, what each one changed and replaced, and when each page is due.

CREATE TABLE runs (
    number INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,
    started_at REAL,
    ended_at REAL,
    outcome TEXT,
    detail TEXT,
    is_published INTEGER NOT NULL,
    base INTEGER,  -- the last published run before it, or before the update that it continues
    requests INTEGER,
    pages INTEGER,
    last_task INTEGER  -- when it began
);

-- The pages of a first crawl have no rows.
CREATE TABLE changes (
    run INTEGER NOT NULL,
    task INTEGER NOT NULL,
    change TEXT NOT NULL,
    details TEXT,  -- JSON: the old and new value of each field, and the first lines that changed
    PRIMARY KEY (run, task)
);

-- The rows of the small tables as each run found them, if it changed them.
CREATE TABLE past_rows (
    run INTEGER NOT NULL,
    source TEXT NOT NULL,  -- the table
    key TEXT NOT NULL,  -- a JSON list
    row TEXT,  -- a JSON list; NULL if the run added the row
    PRIMARY KEY (run, source, key)
) WITHOUT ROWID;

CREATE TABLE past_pages (
    task INTEGER PRIMARY KEY,
    first_run INTEGER NOT NULL,
    last_run INTEGER NOT NULL,
    versions BLOB NOT NULL  -- Zstandard: a line for each run, with its number and the rows as JSON
);

-- While pages are being fetched again: those that readers saw before, under the present rules.
CREATE TABLE pages_before (
    task INTEGER PRIMARY KEY,
    parent INTEGER,
    depth INTEGER,
    level INTEGER NOT NULL,
    is_page INTEGER NOT NULL,  -- and not a redirect, a failure or a repeated request
    text_hash TEXT,
    blocks INTEGER,  -- the size of its fingerprint
    is_unreached INTEGER NOT NULL
);

-- What --due goes by. The first update fills it.
CREATE TABLE schedule (
    task INTEGER PRIMARY KEY,
    checked_at REAL NOT NULL,
    interval REAL NOT NULL,  -- seconds
    lastmod TEXT,  -- what the sitemaps said then
    doubted_until REAL NOT NULL DEFAULT 0  -- as its site's sitemap was found to be wrong
);

-- What format 2 kept of the pages from before its last update. No later run adds to it.
CREATE TABLE previous_pages (
    id INTEGER PRIMARY KEY,
    url TEXT NOT NULL,
    title TEXT,
    description TEXT,
    language TEXT,
    robots TEXT,
    canonical_url TEXT,
    fetched_at REAL,
    content_hash TEXT,
    html BLOB  -- only where `bodies` no longer has it
);

-- Views: the graph as the rules now have it.

-- The tasks whose visit counts.
CREATE VIEW visited AS
SELECT j.task, j.node
FROM verdicts j CROSS JOIN visits v ON v.task = j.task
WHERE v.state = j.state;

-- Every URL that was met, with all its facts. A later release may add columns.
CREATE VIEW pages AS
SELECT t.id, t.url, j.state,
       coalesce(j.reason, h.reason) AS reason, coalesce(j.detail, h.detail) AS detail,
       j.depth, j.priority, j.parent, j.claim,
       v.status, v.content_type, v.size, v.elapsed, v.fetched_at, v.content_hash, v.headers,
       {facts},
       v.change, v.stale, v.stale_since, v.failing,
       coalesce(v.user_data, n.user_data) AS user_data,
       coalesce(v.metadata, n.metadata) AS metadata
FROM verdicts j
JOIN tasks t ON t.id = j.task
LEFT JOIN visits v ON v.task = j.task AND v.state = j.state
LEFT JOIN holds h ON h.origin = j.origin
LEFT JOIN notes n ON n.task = j.task
WHERE j.node = j.task;

CREATE VIEW urls AS
SELECT id, url, state, reason, detail, depth, priority, parent, claim,
       status, content_type, size, elapsed, fetched_at, content_hash, title,
       description, h1, canonical_url, language, robots, script_shell, change, user_data, metadata
FROM pages;

-- `source` and `target` are ids in `urls`.
CREATE VIEW url_links AS
SELECT s.node AS source, t.node AS target, l.kind, l.anchor_text, l.rel, r.refusal, l.remark
FROM visited s
CROSS JOIN links l ON l.source = s.task
LEFT JOIN link_verdicts r ON r.source = l.source AND r.position = l.position
CROSS JOIN verdicts t ON t.task = coalesce(r.target, l.target);
