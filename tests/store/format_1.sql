-- A store as format 1 wrote it. Never regenerate this: it stands for the stores that users have.
PRAGMA application_id = 1936287598;
PRAGMA user_version = 1;
CREATE TABLE sessions ( number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, title TEXT NOT NULL DEFAULT '', renamed TEXT, directory TEXT, origin TEXT, updated REAL, record TEXT );
CREATE TABLE unsent ( session_id TEXT NOT NULL, kind TEXT NOT NULL, content TEXT NOT NULL, PRIMARY KEY (session_id, kind) );
CREATE TABLE pieces ( id INTEGER PRIMARY KEY, start INTEGER NOT NULL, indexed INTEGER NOT NULL, text TEXT NOT NULL, fields TEXT );
CREATE VIRTUAL TABLE search USING fts5( text, content='', columnsize=0, tokenize='unicode61 remove_diacritics 2' );
CREATE TABLE decisions ( at REAL NOT NULL, session_id TEXT NOT NULL, request_id TEXT NOT NULL, directory TEXT NOT NULL, agent TEXT NOT NULL, action TEXT NOT NULL, subject TEXT NOT NULL, outcome TEXT NOT NULL, decided_by TEXT NOT NULL, reason TEXT NOT NULL, subagent TEXT, UNIQUE (session_id, request_id) );
CREATE TABLE grants (rule TEXT NOT NULL, directory TEXT NOT NULL, session_id TEXT, created REAL NOT NULL);
CREATE TABLE rule_uses (rule TEXT PRIMARY KEY, uses INTEGER NOT NULL);
CREATE TABLE history (number INTEGER PRIMARY KEY, size INTEGER NOT NULL, text TEXT NOT NULL);
CREATE TABLE remembered (key TEXT PRIMARY KEY, value TEXT NOT NULL);
DELETE FROM search_data;
INSERT INTO sessions VALUES (1, 's1', 'Fix rounding', NULL, '/shop', NULL, 2.0, '{"id":"s1","directory":"/shop","agent":"opencode","title":"Fix rounding","agent_session":"ses_1","model":"a/b","mode":"edits","created":1.0,"updated":2.0,"usage":{"context_tokens":10,"context_limit":100,"cost":0.5}}');
INSERT INTO unsent VALUES ('s1', 'draft', 'and add a test');
INSERT INTO unsent VALUES ('s1', 'queue', '[{"id":"p2","text":"then this","attachments":[{"name":"a.png","path":"/shop/a.png","mime":"image/png","data":"iVBORwD/"}]}]');
INSERT INTO pieces VALUES (1099511627776, 0, 1, 'cart.png', '["UserMessage",{"text":"","attachments":["cart.png"]}]');
INSERT INTO pieces VALUES (1099511627777, 0, 1, 'The totals are off by a cent. 合计不对', NULL);
INSERT INTO pieces VALUES (1099511693312, 0, 0, '', '["AgentText",true]');
INSERT INTO pieces VALUES (1099511693313, 0, 1, 'Perhaps the discount.', NULL);
INSERT INTO pieces VALUES (1099511758848, 0, 1, 'Find it
Mend it', '["Plan",{"steps":[{"text":"Find it","status":"done"},{"text":"Mend it","status":"active"}]}]');
INSERT INTO pieces VALUES (1099511824384, 0, 1, 'pytest -q', '["ToolUse",{"call":{"id":"t1","action":"run","title":"pytest -q","status":"failed","exit_code":1},"decision":{"outcome":"allowed","by":"you"}}]');
INSERT INTO pieces VALUES (1099511824385, 0, 1, '1 failed
', NULL);
INSERT INTO pieces VALUES (1099511889920, 0, 1, 'a.py', '["ToolUse",{"call":{"id":"t2","action":"edit","title":"a.py","changes":[{"path":"/shop/a.py","kind":"rename","old_text":"a\r\n","new_text":"b\r\n","moved_to":"/shop/b.py"}],"subagent":"explore"},"waiting":true}]');
INSERT INTO pieces VALUES (1099511955456, 0, 1, 'Retrying
429', '["Notice",{"level":"warning","text":"Retrying","detail":"429","remedy":"Wait."}]');
INSERT INTO pieces VALUES (1099512020992, 0, 0, '', '["AgentText",false]');
INSERT INTO pieces VALUES (1099512086528, 0, 0, '', '["TurnSummary",{"ending":"stopped","seconds":3.5,"cost":0.25,"files":1,"added":2,"removed":3}]');
INSERT INTO search_data VALUES (1, X'081C');
INSERT INTO search_data VALUES (10, X'000000000101010001010101');
INSERT INTO search_data VALUES (137438953473, X'0000015D023031A080808C800102020103343239A080809480000203010161A0808080800102078FFF7F020202027265A08080808001020401026279A080808080010206010463617274A0808080800002020203656E74A0808080800102080108646973636F756E74A08080848001020401066661696C6564A080808C800102030203696E64A08080888000020201026974A0808088800004030401046D656E64A08080888000020401036F6666A080808080010205010770657268617073A08080848001020202026E67A080808080000203020179A080809080000203030474657374A080808C80000202010171A080808C8000020301087265747279696E67A0808094800002020103746865A080808080010202848000020302056F74616C73A0808080800102030103E4B88DA08080808001020B0103E59088A0808080800102090202AFB9A08080808001020C0103E8AEA1A08080808001020A040B0D100C0C0E0D12100D0D0E0D110C0B0E0B12120F0D0D0C');
INSERT INTO search_idx VALUES (1, X'', 2);
INSERT INTO decisions VALUES (3.0, 's1', 'r1', '/shop', 'opencode', 'run', 'pytest -q', 'allowed', 'you', '', NULL);
INSERT INTO grants VALUES ('run(pytest *)', '/shop', NULL, 4.0);
INSERT INTO rule_uses VALUES ('run(pytest *)', 1);
INSERT INTO history VALUES (1, 17, 'an earlier prompt');
INSERT INTO remembered VALUES ('agent', 'opencode');
