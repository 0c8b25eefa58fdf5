BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE answers (
	command_id TEXT NOT NULL, 
	service TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	subject TEXT NOT NULL, 
	answer TEXT NOT NULL, 
	PRIMARY KEY (command_id)
);
INSERT INTO "answers" VALUES('91adc42fbc154376aa2fa0d54fd7be38','work-items',1799020800.0,'3758533cdf1cdac0e2e806fe','{"command_id":"91adc42fbc154376aa2fa0d54fd7be38","command":"WorkItem.Cancel","actor":"root via root","reason":"not needed","accepted":true,"message":"Cancelled work item 3758533cdf1cdac0e2e806fe.","result":{},"fact":"answered"}');
INSERT INTO "answers" VALUES('18e0b84f024e40aeba983f975202a0e2','schedules',1799029800.0,'Maintenance','{"command_id":"18e0b84f024e40aeba983f975202a0e2","command":"Schedule.MoveEnd","actor":"root via root","reason":"","accepted":true,"message":"The window of A now ends at 2027-01-04T03:30:00Z.","result":{"window_id":"9c6acf02a3a79840229d85ca"},"fact":"answered"}');
CREATE TABLE event_keys (
	"key" TEXT NOT NULL, 
	logged_at DOUBLE NOT NULL, 
	number INTEGER NOT NULL, 
	PRIMARY KEY ("key", logged_at, number)
)
 WITHOUT ROWID

;
INSERT INTO "event_keys" VALUES('schedule:Hourly	',1799024400.0,4);
INSERT INTO "event_keys" VALUES('schedule:Hourly	',1799028000.0,6);
INSERT INTO "event_keys" VALUES('schedule:Maintenance	',1799024400.0,5);
INSERT INTO "event_keys" VALUES('schedule:Maintenance	',1799028000.0,7);
INSERT INTO "event_keys" VALUES('schedule:Maintenance	A',1799024400.0,5);
INSERT INTO "event_keys" VALUES('schedule:Maintenance	B',1799028000.0,7);
CREATE TABLE events (
	number INTEGER NOT NULL, 
	uid TEXT NOT NULL, 
	logged_at DOUBLE NOT NULL, 
	time DOUBLE NOT NULL, 
	type TEXT NOT NULL, 
	schedule TEXT, 
	time_range TEXT, 
	command TEXT NOT NULL, 
	PRIMARY KEY (number)
);
INSERT INTO "events" VALUES(1,'c96b7d888d21dd779d070c7c',1799020800.0,1799020800.0,'Asked',NULL,NULL,'{"event":{"specversion":"1.0","id":"27602850460e48b3b5e96e2b7dad9a55","source":"/tests","type":"Asked","time":"2027-01-04T00:00:00Z","data":{"n":1},"tidebellcatalog":1},"logged_at":1799020800.0,"partition":1,"offset":0,"catalog":1,"starts":[{"workflow":"Approve","revision":1,"trigger":null,"attributes":{},"error":null}]}');
INSERT INTO "events" VALUES(2,'23e40dadd6e9438b985e6350',1799020800.0,1799020800.0,'Asked',NULL,NULL,'{"event":{"specversion":"1.0","id":"2e2a7f95463b4734954fd35d28eb9168","source":"/tests","type":"Asked","time":"2027-01-04T00:00:00Z","data":{"n":2},"tidebellcatalog":1},"logged_at":1799020800.0,"partition":1,"offset":1,"catalog":1,"starts":[{"workflow":"Approve","revision":1,"trigger":null,"attributes":{},"error":null},{"workflow":"Fail","revision":1,"trigger":null,"attributes":{},"error":null}]}');
INSERT INTO "events" VALUES(3,'3351c73045602c2eeb498bd0',1799020800.0,1799020800.0,'WorkItem.Failed',NULL,NULL,'{"event":{"specversion":"1.0","id":"28a986cbc7d5763979cfb317","source":"/tidebell/work-items","type":"WorkItem.Failed","subject":"d7a6ac15859ec9bef8632d52","time":"2027-01-04T00:00:00Z","data":{"work_item_id":"d7a6ac15859ec9bef8632d52","workflow":"Fail","revision":1,"state":"failed","reason":"ended by step end","step":"end","event_id":"2e2a7f95463b4734954fd35d28eb9168","schedule_name":null,"time_range_name":null},"tidebellversion":1,"tidebellcatalog":1,"tidebellchain":"120cadd9"},"logged_at":1799020800.0,"partition":1,"offset":2,"catalog":1,"starts":[]}');
INSERT INTO "events" VALUES(4,'6e2b9e4cad626eb07a13065e',1799024400.0,1799024400.0,'Scheduler.Event','Hourly',NULL,'{"event":{"specversion":"1.0","id":"da64c2a493bd024bc468c2e1","source":"/tidebell/schedules","type":"Scheduler.Event","subject":"Hourly","time":"2027-01-04T01:00:00Z","data":{"schedule_name":"Hourly","event_type":"Recurring","raised_at":"2027-01-04T01:00:00Z","missed":0,"manual":false,"backfill":false},"tidebellversion":1,"tidebellcatalog":1},"logged_at":1799024400.0,"partition":0,"offset":0,"catalog":1,"starts":[]}');
INSERT INTO "events" VALUES(5,'ffc3e8711d226e24710bea98',1799024400.0,1799024400.0,'Scheduler.Event','Maintenance','A','{"event":{"specversion":"1.0","id":"9c6acf02a3a79840229d85ca-start","source":"/tidebell/schedules","type":"Scheduler.Event","subject":"Maintenance/A","time":"2027-01-04T01:00:00Z","data":{"schedule_name":"Maintenance","event_type":"Start of Time Range","raised_at":"2027-01-04T01:00:00Z","missed":0,"manual":false,"backfill":false,"time_range_name":"A","timetable_name":"Periods","window_id":"9c6acf02a3a79840229d85ca","time_range_start":"2027-01-04T01:00:00Z","time_range_end":"2027-01-04T03:00:00Z"},"tidebellversion":1,"tidebellcatalog":1},"logged_at":1799024400.0,"partition":0,"offset":1,"catalog":1,"starts":[{"workflow":"Maintain","revision":1,"trigger":null,"attributes":{},"error":null}]}');
INSERT INTO "events" VALUES(6,'8313a6b1faf11f3460f9efb6',1799028000.0,1799028000.0,'Scheduler.Event','Hourly',NULL,'{"event":{"specversion":"1.0","id":"fbb3d3e8e7095713728a6210","source":"/tidebell/schedules","type":"Scheduler.Event","subject":"Hourly","time":"2027-01-04T02:00:00Z","data":{"schedule_name":"Hourly","event_type":"Recurring","raised_at":"2027-01-04T02:00:00Z","missed":0,"manual":false,"backfill":false},"tidebellversion":1,"tidebellcatalog":1},"logged_at":1799028000.0,"partition":0,"offset":2,"catalog":1,"starts":[]}');
INSERT INTO "events" VALUES(7,'4caec14eaac1b7b3928bb0f0',1799028000.0,1799028000.0,'Scheduler.Event','Maintenance','B','{"event":{"specversion":"1.0","id":"2ba95a853c962d1995b3995b-start","source":"/tidebell/schedules","type":"Scheduler.Event","subject":"Maintenance/B","time":"2027-01-04T02:00:00Z","data":{"schedule_name":"Maintenance","event_type":"Start of Time Range","raised_at":"2027-01-04T02:00:00Z","missed":0,"manual":false,"backfill":false,"time_range_name":"B","timetable_name":"Periods","window_id":"2ba95a853c962d1995b3995b","time_range_start":"2027-01-04T02:00:00Z","time_range_end":"2027-01-04T04:00:00Z"},"tidebellversion":1,"tidebellcatalog":1},"logged_at":1799028000.0,"partition":0,"offset":3,"catalog":1,"starts":[{"workflow":"Maintain","revision":1,"trigger":null,"attributes":{},"error":null}]}');
INSERT INTO "events" VALUES(8,'11f65b62a6a1473051550b21',1799029800.0,1799029800.0,'Scheduler.WindowMoved','Maintenance','A','{"event":{"specversion":"1.0","id":"ad50d3733a064fe1af51b5bf","source":"/tidebell/schedules","type":"Scheduler.WindowMoved","subject":"Maintenance/A","time":"2027-01-04T02:30:00Z","data":{"schedule_name":"Maintenance","time_range_name":"A","window_id":"9c6acf02a3a79840229d85ca","time_range_end":"2027-01-04T03:30:00Z","previous_end":"2027-01-04T03:00:00Z"},"tidebellversion":1,"tidebellcatalog":1},"logged_at":1799029800.0,"partition":0,"offset":4,"catalog":1,"starts":[]}');
INSERT INTO "events" VALUES(9,'197f4979e0e4d76ff66eedca',1799029800.0,1799029800.0,'Unheard',NULL,NULL,'{"event":{"specversion":"1.0","id":"070360aaad684fa5a0664ee5f01a1af7","source":"/tests","type":"Unheard","time":"2027-01-04T02:30:00Z","data":null,"tidebellcatalog":1},"logged_at":1799029800.0,"partition":1,"offset":4,"catalog":1,"starts":[]}');
CREATE TABLE holds (
	holder TEXT NOT NULL, 
	computer TEXT NOT NULL, 
	work_item TEXT NOT NULL, 
	since DOUBLE NOT NULL, 
	window_id TEXT, 
	window_end DOUBLE, 
	PRIMARY KEY (holder, computer)
)
 WITHOUT ROWID

;
INSERT INTO "holds" VALUES('9fa4b5e07445d4869c87a3e6','a1','9fa4b5e07445d4869c87a3e6',1799024400.0,'9c6acf02a3a79840229d85ca',1799031600.0);
INSERT INTO "holds" VALUES('9fa4b5e07445d4869c87a3e6','a2','9fa4b5e07445d4869c87a3e6',1799024400.0,'9c6acf02a3a79840229d85ca',1799031600.0);
CREATE TABLE leases (
	runner TEXT NOT NULL, 
	expires_at DOUBLE NOT NULL, 
	PRIMARY KEY (runner)
);
CREATE TABLE log (
	position INTEGER NOT NULL, 
	topic TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	time DOUBLE NOT NULL, 
	"key" TEXT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (position)
);
INSERT INTO "log" VALUES(1,'tidebell.definitions',0,1799020800.0,'ed4372f1d15a41f9b8981ab122c1c5fd','{"specversion":"1.0","type":"Definitions.Part","id":"ed4372f1d15a41f9b8981ab122c1c5fd-0","source":"/tidebell/console","subject":"ed4372f1d15a41f9b8981ab122c1c5fd","time":"2027-01-04T00:00:00Z","tidebellversion":1,"data":{"part":0,"parts":1,"text":"{\"base\":0,\"action\":\"apply\",\"actor\":\"tester via root\",\"reason\":\"\",\"entries\":[{\"kind\":\"resource_groups\",\"name\":\"A\",\"body\":{\"computers\":[\"a1\",\"a2\"]},\"pending\":null,\"revision\":null,\"production\":null,\"origin\":\"files\"},{\"kind\":\"resource_groups\",\"name\":\"B\",\"body\":{\"computers\":[\"b1\"]},\"pending\":null,\"revision\":null,\"production\":null,\"origin\":\"files\"},{\"kind\":\"timetables\",\"name\":\"Periods\",\"body\":{\"time_zone\":\"UTC\",\"ranges\":{\"A\":{\"daily\":{},\"at\":\"01:00\",\"until\":\"03:00\"},\"B\":{\"daily\":{},\"at\":\"02:00\",\"until\":\"04:00\"}}},\"pending\":null,\"revision\":null,\"production\":null,\"origin\":\"files\"},{\"kind\":\"schedules\",\"name\":\"Maintenance\",\"body\":{\"time_ranges\":{\"of\":[\"Periods\"]},\"time_zone\":\"UTC\"},\"pending\":null,\"revision\":null,\"production\":null,\"origin\":\"files\"},{\"kind\":\"schedules\",\"name\":\"Hourly\",\"body\":{\"every\":\"1h\",\"on_missed\":\"skip\",\"time_zone\":\"UTC\"},\"pending\":null,\"revision\":null,\"production\":null,\"origin\":\"files\"},{\"kind\":\"workflows\",\"name\":\"Maintain\",\"body\":{\"triggers\":[{\"schedule\":\"Maintenance\",\"event_type\":\"Start of Time Range\"}],\"steps\":[{\"id\":\"find\",\"do\":\"find_computers\",\"with\":{\"resource\":\"${{ event.time_range_name }}\"}},{\"do\":\"set_maintenance_mode\",\"with\":{\"computers\":\"${{ steps.find.computers }}\"}},{\"id\":\"patch\",\"do\":\"python\",\"with\":{\"function\":\"tests.support.work:work\",\"args\":{\"name\":\"patch\",\"gate\":null}}},{\"do\":\"wait_for_scheduled_event\",\"with\":{\"schedule_name\":\"Maintenance\",\"event_type\":\"end\"}}],\"exclusive\":[\"change\"]},\"pending\":null,\"revision\":1,\"production\":1,\"origin\":\"files\"},{\"kind\":\"workflows\",\"name\":\"Approve\",\"body\":{\"triggers\":[{\"event\":{\"type\":\"Asked\"}}],\"steps\":[{\"do\":\"wait_for_event\",\"with\":{\"type\":\"Approved\",\"all\":{\"n\":\"${{ event.n }}\"}}},{\"do\":\"wait_for_scheduled_event\",\"with\":{\"schedule_name\":\"Hourly\"}},{\"do\":\"publish_event\",\"with\":{\"type\":\"Done\"}}]},\"pending\":null,\"revision\":1,\"production\":1,\"origin\":\"files\"},{\"kind\":\"workflows\",\"name\":\"Fail\",\"body\":{\"triggers\":[{\"event\":{\"type\":\"Asked\",\"all\":{\"n\":2}}}],\"steps\":[{\"do\":\"end\",\"with\":{\"outcome\":\"failed\"}}]},\"pending\":null,\"revision\":1,\"production\":1,\"origin\":\"files\"}]}"}}');
INSERT INTO "log" VALUES(2,'tidebell.schedule.history',0,1799020800.0,'Hourly','{"specversion":"1.0","type":"Schedule.History","id":"history-1","source":"/tidebell/schedules","subject":"Hourly","time":"2027-01-04T00:00:00Z","tidebellversion":1,"data":{"sequence":1,"at":1799020800.0,"facts":[{"changes":["defined","activated"],"at":1799020800.0,"status":{"catalog":1,"active":true,"enabled":true,"switched":null,"awaited":false,"awaited_as_of":-1,"since":1799020800.0,"dropped":{}},"fact":"status_changed"},{"timetable":"","range":"","after":1799020800.0,"due":1799024400,"fact":"cursor_moved"}]}}');
INSERT INTO "log" VALUES(3,'tidebell.schedule.history',1,1799020800.0,'Maintenance','{"specversion":"1.0","type":"Schedule.History","id":"history-2","source":"/tidebell/schedules","subject":"Maintenance","time":"2027-01-04T00:00:00Z","tidebellversion":1,"data":{"sequence":2,"at":1799020800.0,"facts":[{"changes":["defined","activated"],"at":1799020800.0,"status":{"catalog":1,"active":true,"enabled":true,"switched":null,"awaited":false,"awaited_as_of":-1,"since":1799020800.0,"dropped":{}},"fact":"status_changed"},{"timetable":"Periods","range":"A","after":1799020800.0,"due":1799024400,"fact":"cursor_moved"},{"timetable":"Periods","range":"B","after":1799020800.0,"due":1799028000,"fact":"cursor_moved"}],"positions":{},"catalog":1}}');
INSERT INTO "log" VALUES(4,'tidebell.events',0,1799020800.0,'/tests','{"specversion":"1.0","id":"27602850460e48b3b5e96e2b7dad9a55","source":"/tests","type":"Asked","data":{"n":1},"tidebellcatalog":1}');
INSERT INTO "log" VALUES(5,'tidebell.work-item.commands',0,1799020800.0,'/tests','{"specversion":"1.0","type":"WorkItem.HandleEvent","id":"c96b7d888d21dd779d070c7c","source":"/tidebell/matcher","subject":"/tests","time":"2027-01-04T00:00:00Z","tidebellversion":1,"data":{"event":{"specversion":"1.0","id":"27602850460e48b3b5e96e2b7dad9a55","source":"/tests","type":"Asked","data":{"n":1},"tidebellcatalog":1,"time":"2027-01-04T00:00:00Z"},"logged_at":1799020800.0,"partition":1,"offset":0,"catalog":1,"starts":[{"workflow":"Approve","revision":1,"trigger":null,"attributes":{},"error":null}]}}');
INSERT INTO "log" VALUES(6,'tidebell.work-item.history',0,1799020800.0,'f73f08cab783c3554a6416df','{"specversion":"1.0","type":"WorkItem.History","id":"history-1","source":"/tidebell/work-items","subject":"f73f08cab783c3554a6416df","time":"2027-01-04T00:00:00Z","tidebellversion":1,"data":{"sequence":1,"at":1799020800.0,"facts":[{"number":1,"workflow":"Approve","revision":1,"trigger":null,"cause":{"uid":"c96b7d888d21dd779d070c7c","id":"27602850460e48b3b5e96e2b7dad9a55","logged_at":1799020800.0,"partition":1,"offset":0,"chain":""},"event":{"id":"27602850460e48b3b5e96e2b7dad9a55","type":"Asked","source":"/tests","time":"2027-01-04T00:00:00Z","n":1},"attributes":{},"schedule":null,"range":null,"window":null,"error":null,"fact":"created"},{"deadline":null,"fact":"began"},{"branch":"","step":"wait_for_event","fact":"step_reached"},{"branch":"","inputs":{"type":"Approved","all":[{"n":{"equals":1}}]},"runner":null,"fact":"attempt_began"},{"branch":"","kind":"event","description":"Approved with n = 1","key":"event:a8c10038288c026749a75970","since":1799020800.0,"schedule":null,"filter":{"all":[{"n":{"equals":1}}]},"until":null,"deadline":null,"held_until":null,"fact":"wait_began"}],"positions":{"1":1},"catalog":1}}');
INSERT INTO "log" VALUES(7,'tidebell.events',1,1799020800.0,'/tests','{"specversion":"1.0","id":"2e2a7f95463b4734954fd35d28eb9168","source":"/tests","type":"Asked","data":{"n":2},"tidebellcatalog":1}');
INSERT INTO "log" VALUES(8,'tidebell.work-item.commands',1,1799020800.0,'/tests','{"specversion":"1.0","type":"WorkItem.HandleEvent","id":"23e40dadd6e9438b985e6350","source":"/tidebell/matcher","subject":"/tests","time":"2027-01-04T00:00:00Z","tidebellversion":1,"data":{"event":{"specversion":"1.0","id":"2e2a7f95463b4734954fd35d28eb9168","source":"/tests","type":"Asked","data":{"n":2},"tidebellcatalog":1,"time":"2027-01-04T00:00:00Z"},"logged_at":1799020800.0,"partition":1,"offset":1,"catalog":1,"starts":[{"workflow":"Approve","revision":1,"trigger":null,"attributes":{},"error":null},{"workflow":"Fail","revision":1,"trigger":null,"attributes":{},"error":null}]}}');
INSERT INTO "log" VALUES(9,'tidebell.events',2,1799020800.0,'d7a6ac15859ec9bef8632d52','{"specversion":"1.0","type":"WorkItem.Failed","id":"28a986cbc7d5763979cfb317","source":"/tidebell/work-items","subject":"d7a6ac15859ec9bef8632d52","time":"2027-01-04T00:00:00Z","tidebellversion":1,"tidebellcatalog":1,"tidebellchain":"120cadd9","data":{"work_item_id":"d7a6ac15859ec9bef8632d52","workflow":"Fail","revision":1,"state":"failed","reason":"ended by step end","step":"end","event_id":"2e2a7f95463b4734954fd35d28eb9168","schedule_name":null,"time_range_name":null}}');
INSERT INTO "log" VALUES(10,'tidebell.work-item.history',1,1799020800.0,'3758533cdf1cdac0e2e806fe','{"specversion":"1.0","type":"WorkItem.History","id":"history-2","source":"/tidebell/work-items","subject":"3758533cdf1cdac0e2e806fe","time":"2027-01-04T00:00:00Z","tidebellversion":1,"data":{"sequence":2,"at":1799020800.0,"facts":[{"number":2,"workflow":"Approve","revision":1,"trigger":null,"cause":{"uid":"23e40dadd6e9438b985e6350","id":"2e2a7f95463b4734954fd35d28eb9168","logged_at":1799020800.0,"partition":1,"offset":1,"chain":""},"event":{"id":"2e2a7f95463b4734954fd35d28eb9168","type":"Asked","source":"/tests","time":"2027-01-04T00:00:00Z","n":2},"attributes":{},"schedule":null,"range":null,"window":null,"error":null,"fact":"created"},{"deadline":null,"fact":"began"},{"branch":"","step":"wait_for_event","fact":"step_reached"},{"branch":"","inputs":{"type":"Approved","all":[{"n":{"equals":2}}]},"runner":null,"fact":"attempt_began"},{"branch":"","kind":"event","description":"Approved with n = 2","key":"event:197d491acd4e24412825478a","since":1799020800.0,"schedule":null,"filter":{"all":[{"n":{"equals":2}}]},"until":null,"deadline":null,"held_until":null,"fact":"wait_began"}]}}');
INSERT INTO "log" VALUES(11,'tidebell.work-item.history',2,1799020800.0,'d7a6ac15859ec9bef8632d52','{"specversion":"1.0","type":"WorkItem.History","id":"history-3","source":"/tidebell/work-items","subject":"d7a6ac15859ec9bef8632d52","time":"2027-01-04T00:00:00Z","tidebellversion":1,"data":{"sequence":3,"at":1799020800.0,"facts":[{"number":3,"workflow":"Fail","revision":1,"trigger":null,"cause":{"uid":"23e40dadd6e9438b985e6350","id":"2e2a7f95463b4734954fd35d28eb9168","logged_at":1799020800.0,"partition":1,"offset":1,"chain":""},"event":{"id":"2e2a7f95463b4734954fd35d28eb9168","type":"Asked","source":"/tests","time":"2027-01-04T00:00:00Z","n":2},"attributes":{},"schedule":null,"range":null,"window":null,"error":null,"fact":"created"},{"deadline":null,"fact":"began"},{"branch":"","step":"end","fact":"step_reached"},{"branch":"","inputs":{"outcome":"failed"},"runner":null,"fact":"attempt_began"},{"branch":"","state":"failed","outputs":{},"error":"ended by step end","fact":"step_ended"},{"outcome":"failed","error":"ended by step end","step":"end","fact":"stopping"},{"state":"failed","reason":"ended by step end","fact":"ended"}],"positions":{"1":2},"catalog":1}}');
INSERT INTO "log" VALUES(12,'tidebell.work-item.commands',2,1799020800.0,'d7a6ac15859ec9bef8632d52','{"specversion":"1.0","type":"WorkItem.HandleEvent","id":"3351c73045602c2eeb498bd0","source":"/tidebell/matcher","subject":"d7a6ac15859ec9bef8632d52","time":"2027-01-04T00:00:00Z","tidebellversion":1,"data":{"event":{"specversion":"1.0","id":"28a986cbc7d5763979cfb317","source":"/tidebell/work-items","type":"WorkItem.Failed","subject":"d7a6ac15859ec9bef8632d52","time":"2027-01-04T00:00:00Z","data":{"work_item_id":"d7a6ac15859ec9bef8632d52","workflow":"Fail","revision":1,"state":"failed","reason":"ended by step end","step":"end","event_id":"2e2a7f95463b4734954fd35d28eb9168","schedule_name":null,"time_range_name":null},"tidebellversion":1,"tidebellcatalog":1,"tidebellchain":"120cadd9"},"logged_at":1799020800.0,"partition":1,"offset":2,"catalog":1,"starts":[]}}');
INSERT INTO "log" VALUES(13,'tidebell.work-item.commands',3,1799020800.0,'3758533cdf1cdac0e2e806fe','{"specversion":"1.0","type":"WorkItem.Cancel","id":"91adc42fbc154376aa2fa0d54fd7be38","source":"/tidebell/console","subject":"3758533cdf1cdac0e2e806fe","time":"2027-01-04T00:00:00Z","tidebellversion":1,"data":{"actor":"root via root","reason":"not needed","catalog":1,"work_item":"3758533cdf1cdac0e2e806fe","force":false}}');
INSERT INTO "log" VALUES(14,'tidebell.work-item.history',3,1799020800.0,'3758533cdf1cdac0e2e806fe','{"specversion":"1.0","type":"WorkItem.History","id":"history-4","source":"/tidebell/work-items","subject":"3758533cdf1cdac0e2e806fe","time":"2027-01-04T00:00:00Z","tidebellversion":1,"data":{"sequence":4,"at":1799020800.0,"facts":[{"command_id":"91adc42fbc154376aa2fa0d54fd7be38","command":"WorkItem.Cancel","actor":"root via root","reason":"not needed","accepted":true,"message":"Cancelled work item 3758533cdf1cdac0e2e806fe.","result":{},"fact":"answered"}]}}');
INSERT INTO "log" VALUES(15,'tidebell.work-item.history',4,1799020800.0,'3758533cdf1cdac0e2e806fe','{"specversion":"1.0","type":"WorkItem.History","id":"history-5","source":"/tidebell/work-items","subject":"3758533cdf1cdac0e2e806fe","time":"2027-01-04T00:00:00Z","tidebellversion":1,"data":{"sequence":5,"at":1799020800.0,"facts":[{"outcome":"cancelled","error":"cancelled by root via root: not needed","step":null,"fact":"stopping"},{"state":"cancelled","reason":"cancelled by root via root: not needed","fact":"ended"}],"positions":{"1":4},"catalog":1}}');
INSERT INTO "log" VALUES(16,'tidebell.events',3,1799020800.0,'junk','junk');
INSERT INTO "log" VALUES(17,'tidebell.dead-letters',0,1799020800.0,'tidebell.events','{"specversion":"1.0","type":"Tidebell.DeadLetter","id":"8a67b9be8eaf2c434debe9df","source":"/tidebell/matcher","subject":"tidebell.events","time":"2027-01-04T00:00:00Z","tidebellversion":1,"data":{"topic":"tidebell.events","partition":1,"offset":3,"key":"junk","value":"anVuaw==","headers":[],"cut":false,"reason":"not JSON: unexpected character, expected a JSON value: line 1 column 1 (char 0)"}}');
INSERT INTO "log" VALUES(18,'tidebell.events/scheduled',0,1799024400.0,'/tidebell/schedules/Hourly','{"specversion":"1.0","type":"Scheduler.Event","id":"da64c2a493bd024bc468c2e1","source":"/tidebell/schedules","subject":"Hourly","time":"2027-01-04T01:00:00Z","tidebellversion":1,"tidebellcatalog":1,"data":{"schedule_name":"Hourly","event_type":"Recurring","raised_at":"2027-01-04T01:00:00Z","missed":0,"manual":false,"backfill":false}}');
INSERT INTO "log" VALUES(19,'tidebell.events/scheduled',1,1799024400.0,'/tidebell/schedules/Maintenance/A','{"specversion":"1.0","type":"Scheduler.Event","id":"9c6acf02a3a79840229d85ca-start","source":"/tidebell/schedules","subject":"Maintenance/A","time":"2027-01-04T01:00:00Z","tidebellversion":1,"tidebellcatalog":1,"data":{"schedule_name":"Maintenance","event_type":"Start of Time Range","raised_at":"2027-01-04T01:00:00Z","missed":0,"manual":false,"backfill":false,"time_range_name":"A","timetable_name":"Periods","window_id":"9c6acf02a3a79840229d85ca","time_range_start":"2027-01-04T01:00:00Z","time_range_end":"2027-01-04T03:00:00Z"}}');
INSERT INTO "log" VALUES(20,'tidebell.schedule.history',2,1799024400.0,'Hourly','{"specversion":"1.0","type":"Schedule.History","id":"history-3","source":"/tidebell/schedules","subject":"Hourly","time":"2027-01-04T01:00:00Z","tidebellversion":1,"data":{"sequence":3,"at":1799024400.0,"facts":[{"range":"","time":1799024400,"event_type":"Recurring","event_id":"da64c2a493bd024bc468c2e1","manual":false,"fact":"raised"},{"timetable":"","range":"","after":1799024400,"due":1799028000,"fact":"cursor_moved"}]}}');
INSERT INTO "log" VALUES(21,'tidebell.schedule.history',3,1799024400.0,'Maintenance','{"specversion":"1.0","type":"Schedule.History","id":"history-4","source":"/tidebell/schedules","subject":"Maintenance","time":"2027-01-04T01:00:00Z","tidebellversion":1,"data":{"sequence":4,"at":1799024400.0,"facts":[{"range":"A","time":1799024400,"event_type":"Start of Time Range","event_id":"9c6acf02a3a79840229d85ca-start","manual":false,"fact":"raised"},{"timetable":"Periods","range":"A","window_id":"9c6acf02a3a79840229d85ca","start":1799024400,"end":1799031600,"promised":true,"manual":false,"held":false,"workflow":null,"fact":"end_owed"},{"timetable":"Periods","range":"A","after":1799024400,"due":1799110800,"fact":"cursor_moved"}],"positions":{},"catalog":1}}');
INSERT INTO "log" VALUES(22,'tidebell.work-item.commands/scheduled',0,1799024400.0,'/tidebell/schedules/Hourly','{"specversion":"1.0","type":"WorkItem.HandleEvent","id":"6e2b9e4cad626eb07a13065e","source":"/tidebell/matcher","subject":"/tidebell/schedules/Hourly","time":"2027-01-04T01:00:00Z","tidebellversion":1,"data":{"event":{"specversion":"1.0","id":"da64c2a493bd024bc468c2e1","source":"/tidebell/schedules","type":"Scheduler.Event","subject":"Hourly","time":"2027-01-04T01:00:00Z","data":{"schedule_name":"Hourly","event_type":"Recurring","raised_at":"2027-01-04T01:00:00Z","missed":0,"manual":false,"backfill":false},"tidebellversion":1,"tidebellcatalog":1},"logged_at":1799024400.0,"partition":0,"offset":0,"catalog":1,"starts":[]}}');
INSERT INTO "log" VALUES(23,'tidebell.work-item.commands/scheduled',1,1799024400.0,'/tidebell/schedules/Maintenance/A','{"specversion":"1.0","type":"WorkItem.HandleEvent","id":"ffc3e8711d226e24710bea98","source":"/tidebell/matcher","subject":"/tidebell/schedules/Maintenance/A","time":"2027-01-04T01:00:00Z","tidebellversion":1,"data":{"event":{"specversion":"1.0","id":"9c6acf02a3a79840229d85ca-start","source":"/tidebell/schedules","type":"Scheduler.Event","subject":"Maintenance/A","time":"2027-01-04T01:00:00Z","data":{"schedule_name":"Maintenance","event_type":"Start of Time Range","raised_at":"2027-01-04T01:00:00Z","missed":0,"manual":false,"backfill":false,"time_range_name":"A","timetable_name":"Periods","window_id":"9c6acf02a3a79840229d85ca","time_range_start":"2027-01-04T01:00:00Z","time_range_end":"2027-01-04T03:00:00Z"},"tidebellversion":1,"tidebellcatalog":1},"logged_at":1799024400.0,"partition":0,"offset":1,"catalog":1,"starts":[{"workflow":"Maintain","revision":1,"trigger":null,"attributes":{},"error":null}]}}');
INSERT INTO "log" VALUES(24,'tidebell.work-item.history',5,1799024400.0,'9fa4b5e07445d4869c87a3e6','{"specversion":"1.0","type":"WorkItem.History","id":"history-6","source":"/tidebell/work-items","subject":"9fa4b5e07445d4869c87a3e6","time":"2027-01-04T01:00:00Z","tidebellversion":1,"data":{"sequence":6,"at":1799024400.0,"facts":[{"number":6,"workflow":"Maintain","revision":1,"trigger":null,"cause":{"uid":"ffc3e8711d226e24710bea98","id":"9c6acf02a3a79840229d85ca-start","logged_at":1799024400.0,"partition":0,"offset":1,"chain":""},"event":{"id":"9c6acf02a3a79840229d85ca-start","type":"Scheduler.Event","source":"/tidebell/schedules","time":"2027-01-04T01:00:00Z","subject":"Maintenance/A","schedule_name":"Maintenance","event_type":"Start of Time Range","raised_at":"2027-01-04T01:00:00Z","missed":0,"manual":false,"backfill":false,"time_range_name":"A","timetable_name":"Periods","window_id":"9c6acf02a3a79840229d85ca","time_range_start":"2027-01-04T01:00:00Z","time_range_end":"2027-01-04T03:00:00Z"},"attributes":{},"schedule":"Maintenance","range":"A","window":{"id":"9c6acf02a3a79840229d85ca","schedule":"Maintenance","range":"A","end":1799031600.0,"closes":true},"error":null,"fact":"created"},{"ticket":6,"claims":["exclusive ''change''"],"late_at":1799031660.001,"fact":"queued"},{"deadline":null,"fact":"began"},{"branch":"","step":"find","fact":"step_reached"},{"branch":"","inputs":{"resource":"A"},"runner":null,"fact":"attempt_began"},{"branch":"","state":"completed","outputs":{"computers":["a1","a2"],"labels":{}},"error":null,"fact":"step_ended"},{"branch":"","step":"set_maintenance_mode","fact":"step_reached"},{"branch":"","inputs":{"computers":["a1","a2"]},"runner":null,"fact":"attempt_began"},{"holder":"9fa4b5e07445d4869c87a3e6","computers":["a1","a2"],"window":{"id":"9c6acf02a3a79840229d85ca","schedule":"Maintenance","range":"A","end":1799031600.0,"closes":true},"fact":"holds_placed"},{"branch":"","state":"completed","outputs":{"holder":"9fa4b5e07445d4869c87a3e6"},"error":null,"fact":"step_ended"},{"branch":"","step":"patch","fact":"step_reached"},{"branch":"","inputs":{"function":"tests.support.work:work","args":{"name":"patch","gate":null}},"runner":"6831c432b930","fact":"attempt_began"}],"positions":{"1":4,"0":2},"catalog":1}}');
INSERT INTO "log" VALUES(25,'tidebell.schedule.commands',0,1799024400.0,'Maintenance','{"specversion":"1.0","type":"Schedule.Await","id":"a583854e23cf3faa651a2392","source":"/tidebell/work-items","subject":"Maintenance","time":"2027-01-04T01:00:00Z","tidebellversion":1,"data":{"schedule":"Maintenance","awaited":true,"since":1799024400.0,"sequence":7}}');
INSERT INTO "log" VALUES(26,'tidebell.work-item.history',6,1799024400.0,'9fa4b5e07445d4869c87a3e6','{"specversion":"1.0","type":"WorkItem.History","id":"history-7","source":"/tidebell/work-items","subject":"9fa4b5e07445d4869c87a3e6","time":"2027-01-04T01:00:00Z","tidebellversion":1,"data":{"sequence":7,"at":1799024400.0,"facts":[{"branch":"","state":"completed","outputs":{"result":"patch"},"error":null,"fact":"step_ended"},{"branch":"","step":"wait_for_scheduled_event","fact":"step_reached"},{"branch":"","inputs":{"schedule_name":"Maintenance","event_type":"end"},"runner":null,"fact":"attempt_began"},{"branch":"","kind":"window","description":"the end of its window, Maintenance: A","key":"window:9c6acf02a3a79840229d85ca","since":0,"schedule":"Maintenance","filter":{},"until":null,"deadline":null,"held_until":null,"fact":"wait_began"}],"positions":{"1":4,"0":2},"catalog":1}}');
INSERT INTO "log" VALUES(27,'tidebell.schedule.history',4,1799024400.0,'Maintenance','{"specversion":"1.0","type":"Schedule.History","id":"history-5","source":"/tidebell/schedules","subject":"Maintenance","time":"2027-01-04T01:00:00Z","tidebellversion":1,"data":{"sequence":5,"at":1799024400.0,"facts":[{"changes":["awaited"],"at":1799024400.0,"status":{"catalog":1,"active":true,"enabled":true,"switched":null,"awaited":true,"awaited_as_of":7,"since":1799020800.0,"dropped":{}},"fact":"status_changed"}],"positions":{"0":1},"catalog":1}}');
INSERT INTO "log" VALUES(28,'tidebell.events/scheduled',2,1799028000.0,'/tidebell/schedules/Hourly','{"specversion":"1.0","type":"Scheduler.Event","id":"fbb3d3e8e7095713728a6210","source":"/tidebell/schedules","subject":"Hourly","time":"2027-01-04T02:00:00Z","tidebellversion":1,"tidebellcatalog":1,"data":{"schedule_name":"Hourly","event_type":"Recurring","raised_at":"2027-01-04T02:00:00Z","missed":0,"manual":false,"backfill":false}}');
INSERT INTO "log" VALUES(29,'tidebell.events/scheduled',3,1799028000.0,'/tidebell/schedules/Maintenance/B','{"specversion":"1.0","type":"Scheduler.Event","id":"2ba95a853c962d1995b3995b-start","source":"/tidebell/schedules","subject":"Maintenance/B","time":"2027-01-04T02:00:00Z","tidebellversion":1,"tidebellcatalog":1,"data":{"schedule_name":"Maintenance","event_type":"Start of Time Range","raised_at":"2027-01-04T02:00:00Z","missed":0,"manual":false,"backfill":false,"time_range_name":"B","timetable_name":"Periods","window_id":"2ba95a853c962d1995b3995b","time_range_start":"2027-01-04T02:00:00Z","time_range_end":"2027-01-04T04:00:00Z"}}');
INSERT INTO "log" VALUES(30,'tidebell.schedule.history',5,1799028000.0,'Hourly','{"specversion":"1.0","type":"Schedule.History","id":"history-6","source":"/tidebell/schedules","subject":"Hourly","time":"2027-01-04T02:00:00Z","tidebellversion":1,"data":{"sequence":6,"at":1799028000.0,"facts":[{"range":"","time":1799028000,"event_type":"Recurring","event_id":"fbb3d3e8e7095713728a6210","manual":false,"fact":"raised"},{"timetable":"","range":"","after":1799028000,"due":1799031600,"fact":"cursor_moved"}]}}');
INSERT INTO "log" VALUES(31,'tidebell.schedule.history',6,1799028000.0,'Maintenance','{"specversion":"1.0","type":"Schedule.History","id":"history-7","source":"/tidebell/schedules","subject":"Maintenance","time":"2027-01-04T02:00:00Z","tidebellversion":1,"data":{"sequence":7,"at":1799028000.0,"facts":[{"range":"B","time":1799028000,"event_type":"Start of Time Range","event_id":"2ba95a853c962d1995b3995b-start","manual":false,"fact":"raised"},{"timetable":"Periods","range":"B","window_id":"2ba95a853c962d1995b3995b","start":1799028000,"end":1799035200,"promised":true,"manual":false,"held":false,"workflow":null,"fact":"end_owed"},{"timetable":"Periods","range":"B","after":1799028000,"due":1799114400,"fact":"cursor_moved"}],"positions":{"0":1},"catalog":1}}');
INSERT INTO "log" VALUES(32,'tidebell.work-item.commands/scheduled',2,1799028000.0,'/tidebell/schedules/Hourly','{"specversion":"1.0","type":"WorkItem.HandleEvent","id":"8313a6b1faf11f3460f9efb6","source":"/tidebell/matcher","subject":"/tidebell/schedules/Hourly","time":"2027-01-04T02:00:00Z","tidebellversion":1,"data":{"event":{"specversion":"1.0","id":"fbb3d3e8e7095713728a6210","source":"/tidebell/schedules","type":"Scheduler.Event","subject":"Hourly","time":"2027-01-04T02:00:00Z","data":{"schedule_name":"Hourly","event_type":"Recurring","raised_at":"2027-01-04T02:00:00Z","missed":0,"manual":false,"backfill":false},"tidebellversion":1,"tidebellcatalog":1},"logged_at":1799028000.0,"partition":0,"offset":2,"catalog":1,"starts":[]}}');
INSERT INTO "log" VALUES(33,'tidebell.work-item.commands/scheduled',3,1799028000.0,'/tidebell/schedules/Maintenance/B','{"specversion":"1.0","type":"WorkItem.HandleEvent","id":"4caec14eaac1b7b3928bb0f0","source":"/tidebell/matcher","subject":"/tidebell/schedules/Maintenance/B","time":"2027-01-04T02:00:00Z","tidebellversion":1,"data":{"event":{"specversion":"1.0","id":"2ba95a853c962d1995b3995b-start","source":"/tidebell/schedules","type":"Scheduler.Event","subject":"Maintenance/B","time":"2027-01-04T02:00:00Z","data":{"schedule_name":"Maintenance","event_type":"Start of Time Range","raised_at":"2027-01-04T02:00:00Z","missed":0,"manual":false,"backfill":false,"time_range_name":"B","timetable_name":"Periods","window_id":"2ba95a853c962d1995b3995b","time_range_start":"2027-01-04T02:00:00Z","time_range_end":"2027-01-04T04:00:00Z"},"tidebellversion":1,"tidebellcatalog":1},"logged_at":1799028000.0,"partition":0,"offset":3,"catalog":1,"starts":[{"workflow":"Maintain","revision":1,"trigger":null,"attributes":{},"error":null}]}}');
INSERT INTO "log" VALUES(34,'tidebell.work-item.history',7,1799028000.0,'45b32ddfe9b574e1e667ed8c','{"specversion":"1.0","type":"WorkItem.History","id":"history-8","source":"/tidebell/work-items","subject":"45b32ddfe9b574e1e667ed8c","time":"2027-01-04T02:00:00Z","tidebellversion":1,"data":{"sequence":8,"at":1799028000.0,"facts":[{"number":8,"workflow":"Maintain","revision":1,"trigger":null,"cause":{"uid":"4caec14eaac1b7b3928bb0f0","id":"2ba95a853c962d1995b3995b-start","logged_at":1799028000.0,"partition":0,"offset":3,"chain":""},"event":{"id":"2ba95a853c962d1995b3995b-start","type":"Scheduler.Event","source":"/tidebell/schedules","time":"2027-01-04T02:00:00Z","subject":"Maintenance/B","schedule_name":"Maintenance","event_type":"Start of Time Range","raised_at":"2027-01-04T02:00:00Z","missed":0,"manual":false,"backfill":false,"time_range_name":"B","timetable_name":"Periods","window_id":"2ba95a853c962d1995b3995b","time_range_start":"2027-01-04T02:00:00Z","time_range_end":"2027-01-04T04:00:00Z"},"attributes":{},"schedule":"Maintenance","range":"B","window":{"id":"2ba95a853c962d1995b3995b","schedule":"Maintenance","range":"B","end":1799035200.0,"closes":true},"error":null,"fact":"created"},{"ticket":8,"claims":["exclusive ''change''"],"late_at":1799035260.001,"fact":"queued"}],"positions":{"1":4,"0":4},"catalog":1}}');
INSERT INTO "log" VALUES(35,'tidebell.schedule.commands',1,1799029800.0,'Maintenance','{"specversion":"1.0","type":"Schedule.MoveEnd","id":"18e0b84f024e40aeba983f975202a0e2","source":"/tidebell/console","subject":"Maintenance","time":"2027-01-04T02:30:00Z","tidebellversion":1,"data":{"actor":"root via root","reason":"","catalog":1,"schedule":"Maintenance","range":"A","window_id":null,"seconds":1800,"until":null}}');
INSERT INTO "log" VALUES(36,'tidebell.events/scheduled',4,1799029800.0,'/tidebell/schedules/Maintenance/A','{"specversion":"1.0","type":"Scheduler.WindowMoved","id":"ad50d3733a064fe1af51b5bf","source":"/tidebell/schedules","subject":"Maintenance/A","time":"2027-01-04T02:30:00Z","tidebellversion":1,"tidebellcatalog":1,"data":{"schedule_name":"Maintenance","time_range_name":"A","window_id":"9c6acf02a3a79840229d85ca","time_range_end":"2027-01-04T03:30:00Z","previous_end":"2027-01-04T03:00:00Z"}}');
INSERT INTO "log" VALUES(37,'tidebell.schedule.history',7,1799029800.0,'Maintenance','{"specversion":"1.0","type":"Schedule.History","id":"history-8","source":"/tidebell/schedules","subject":"Maintenance","time":"2027-01-04T02:30:00Z","tidebellversion":1,"data":{"sequence":8,"at":1799029800.0,"facts":[{"timetable":"Periods","range":"A","window_id":"9c6acf02a3a79840229d85ca","start":1799024400,"end":1799033400.0,"promised":true,"manual":false,"held":false,"workflow":null,"fact":"end_owed"}]}}');
INSERT INTO "log" VALUES(38,'tidebell.schedule.history',8,1799029800.0,'Maintenance','{"specversion":"1.0","type":"Schedule.History","id":"history-9","source":"/tidebell/schedules","subject":"Maintenance","time":"2027-01-04T02:30:00Z","tidebellversion":1,"data":{"sequence":9,"at":1799029800.0,"facts":[{"command_id":"18e0b84f024e40aeba983f975202a0e2","command":"Schedule.MoveEnd","actor":"root via root","reason":"","accepted":true,"message":"The window of A now ends at 2027-01-04T03:30:00Z.","result":{"window_id":"9c6acf02a3a79840229d85ca"},"fact":"answered"}],"positions":{"0":2},"catalog":1}}');
INSERT INTO "log" VALUES(39,'tidebell.work-item.commands/scheduled',4,1799029800.0,'/tidebell/schedules/Maintenance/A','{"specversion":"1.0","type":"WorkItem.HandleEvent","id":"11f65b62a6a1473051550b21","source":"/tidebell/matcher","subject":"/tidebell/schedules/Maintenance/A","time":"2027-01-04T02:30:00Z","tidebellversion":1,"data":{"event":{"specversion":"1.0","id":"ad50d3733a064fe1af51b5bf","source":"/tidebell/schedules","type":"Scheduler.WindowMoved","subject":"Maintenance/A","time":"2027-01-04T02:30:00Z","data":{"schedule_name":"Maintenance","time_range_name":"A","window_id":"9c6acf02a3a79840229d85ca","time_range_end":"2027-01-04T03:30:00Z","previous_end":"2027-01-04T03:00:00Z"},"tidebellversion":1,"tidebellcatalog":1},"logged_at":1799029800.0,"partition":0,"offset":4,"catalog":1,"starts":[]}}');
INSERT INTO "log" VALUES(40,'tidebell.events',4,1799029800.0,'/tests','{"specversion":"1.0","id":"070360aaad684fa5a0664ee5f01a1af7","source":"/tests","type":"Unheard","data":null,"tidebellcatalog":1}');
INSERT INTO "log" VALUES(41,'tidebell.work-item.commands',4,1799029800.0,'/tests','{"specversion":"1.0","type":"WorkItem.HandleEvent","id":"197f4979e0e4d76ff66eedca","source":"/tidebell/matcher","subject":"/tests","time":"2027-01-04T02:30:00Z","tidebellversion":1,"data":{"event":{"specversion":"1.0","id":"070360aaad684fa5a0664ee5f01a1af7","source":"/tests","type":"Unheard","data":null,"tidebellcatalog":1,"time":"2027-01-04T02:30:00Z"},"logged_at":1799029800.0,"partition":1,"offset":4,"catalog":1,"starts":[]}}');
CREATE TABLE moved_windows (
	window_id TEXT NOT NULL, 
	window_end DOUBLE NOT NULL, 
	matters_until DOUBLE NOT NULL, 
	PRIMARY KEY (window_id)
);
INSERT INTO "moved_windows" VALUES('9c6acf02a3a79840229d85ca',1799033400.0,1799033400.0);
CREATE TABLE outbox (
	sender TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	topic TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (sender, number)
);
CREATE TABLE schedule_history (
	schedule TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	time DOUBLE NOT NULL, 
	sequence INTEGER NOT NULL, 
	place INTEGER NOT NULL, 
	fact TEXT NOT NULL, 
	PRIMARY KEY (schedule, kind, time, sequence, place)
)
 WITHOUT ROWID

;
INSERT INTO "schedule_history" VALUES('Hourly','raised',1799024400.0,3,0,'{"range":"","time":1799024400,"event_type":"Recurring","event_id":"da64c2a493bd024bc468c2e1","manual":false,"fact":"raised"}');
INSERT INTO "schedule_history" VALUES('Hourly','raised',1799028000.0,6,0,'{"range":"","time":1799028000,"event_type":"Recurring","event_id":"fbb3d3e8e7095713728a6210","manual":false,"fact":"raised"}');
INSERT INTO "schedule_history" VALUES('Hourly','status_changed',1799020800.0,1,0,'{"changes":["defined","activated"],"at":1799020800.0,"status":{"catalog":1,"active":true,"enabled":true,"switched":null,"awaited":false,"awaited_as_of":-1,"since":1799020800.0,"dropped":{}},"fact":"status_changed"}');
INSERT INTO "schedule_history" VALUES('Maintenance','raised',1799024400.0,4,0,'{"range":"A","time":1799024400,"event_type":"Start of Time Range","event_id":"9c6acf02a3a79840229d85ca-start","manual":false,"fact":"raised"}');
INSERT INTO "schedule_history" VALUES('Maintenance','raised',1799028000.0,7,0,'{"range":"B","time":1799028000,"event_type":"Start of Time Range","event_id":"2ba95a853c962d1995b3995b-start","manual":false,"fact":"raised"}');
INSERT INTO "schedule_history" VALUES('Maintenance','status_changed',1799020800.0,2,0,'{"changes":["defined","activated"],"at":1799020800.0,"status":{"catalog":1,"active":true,"enabled":true,"switched":null,"awaited":false,"awaited_as_of":-1,"since":1799020800.0,"dropped":{}},"fact":"status_changed"}');
CREATE TABLE schedules (
	name TEXT NOT NULL, 
	status TEXT NOT NULL, 
	PRIMARY KEY (name)
)
 WITHOUT ROWID

;
INSERT INTO "schedules" VALUES('Hourly','{"catalog":1,"active":true,"enabled":true,"switched":null,"awaited":false,"awaited_as_of":-1,"since":1799020800.0,"dropped":{}}');
INSERT INTO "schedules" VALUES('Maintenance','{"catalog":1,"active":true,"enabled":true,"switched":null,"awaited":true,"awaited_as_of":7,"since":1799020800.0,"dropped":{}}');
CREATE TABLE timers (
	schedule TEXT NOT NULL, 
	timetable TEXT NOT NULL, 
	time_range TEXT NOT NULL, 
	window_id TEXT NOT NULL, 
	is_cursor INTEGER NOT NULL, 
	due DOUBLE, 
	fact TEXT NOT NULL, 
	PRIMARY KEY (schedule, timetable, time_range, window_id)
)
 WITHOUT ROWID

;
INSERT INTO "timers" VALUES('Hourly','','','',1,1799031600.0,'{"timetable":"","range":"","after":1799028000,"due":1799031600,"fact":"cursor_moved"}');
INSERT INTO "timers" VALUES('Maintenance','Periods','A','',1,1799110800.0,'{"timetable":"Periods","range":"A","after":1799024400,"due":1799110800,"fact":"cursor_moved"}');
INSERT INTO "timers" VALUES('Maintenance','Periods','A','9c6acf02a3a79840229d85ca',0,1799033400.0,'{"timetable":"Periods","range":"A","window_id":"9c6acf02a3a79840229d85ca","start":1799024400,"end":1799033400.0,"promised":true,"manual":false,"held":false,"workflow":null,"fact":"end_owed"}');
INSERT INTO "timers" VALUES('Maintenance','Periods','B','',1,1799114400.0,'{"timetable":"Periods","range":"B","after":1799028000,"due":1799114400,"fact":"cursor_moved"}');
INSERT INTO "timers" VALUES('Maintenance','Periods','B','2ba95a853c962d1995b3995b',0,1799035200.0,'{"timetable":"Periods","range":"B","window_id":"2ba95a853c962d1995b3995b","start":1799028000,"end":1799035200,"promised":true,"manual":false,"held":false,"workflow":null,"fact":"end_owed"}');
CREATE TABLE turns (
	service TEXT NOT NULL, 
	sequence INTEGER NOT NULL, 
	catalog INTEGER NOT NULL, 
	positions TEXT NOT NULL, 
	taken_at DOUBLE NOT NULL, 
	PRIMARY KEY (service)
);
INSERT INTO "turns" VALUES('work-items',8,1,'{"1":5,"0":5}',1799029800.0);
INSERT INTO "turns" VALUES('schedules',9,1,'{"0":2}',1799029800.0);
INSERT INTO "turns" VALUES('matcher',0,0,'{"1":5,"0":5}',1799029800.0);
CREATE TABLE wakes (
	uid TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	PRIMARY KEY (uid, number)
)
 WITHOUT ROWID

;
CREATE TABLE work_item_history (
	sequence INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	at DOUBLE NOT NULL, 
	facts TEXT NOT NULL, 
	PRIMARY KEY (sequence)
);
INSERT INTO "work_item_history" VALUES(1,1,1799020800.0,'[{"number":1,"workflow":"Approve","revision":1,"trigger":null,"cause":{"uid":"c96b7d888d21dd779d070c7c","id":"27602850460e48b3b5e96e2b7dad9a55","logged_at":1799020800.0,"partition":1,"offset":0,"chain":""},"event":{"id":"27602850460e48b3b5e96e2b7dad9a55","type":"Asked","source":"/tests","time":"2027-01-04T00:00:00Z","n":1},"attributes":{},"schedule":null,"range":null,"window":null,"error":null,"fact":"created"},{"deadline":null,"fact":"began"},{"branch":"","step":"wait_for_event","fact":"step_reached"},{"branch":"","inputs":{"type":"Approved","all":[{"n":{"equals":1}}]},"runner":null,"fact":"attempt_began"},{"branch":"","kind":"event","description":"Approved with n = 1","key":"event:a8c10038288c026749a75970","since":1799020800.0,"schedule":null,"filter":{"all":[{"n":{"equals":1}}]},"until":null,"deadline":null,"held_until":null,"fact":"wait_began"}]');
INSERT INTO "work_item_history" VALUES(2,2,1799020800.0,'[{"number":2,"workflow":"Approve","revision":1,"trigger":null,"cause":{"uid":"23e40dadd6e9438b985e6350","id":"2e2a7f95463b4734954fd35d28eb9168","logged_at":1799020800.0,"partition":1,"offset":1,"chain":""},"event":{"id":"2e2a7f95463b4734954fd35d28eb9168","type":"Asked","source":"/tests","time":"2027-01-04T00:00:00Z","n":2},"attributes":{},"schedule":null,"range":null,"window":null,"error":null,"fact":"created"},{"deadline":null,"fact":"began"},{"branch":"","step":"wait_for_event","fact":"step_reached"},{"branch":"","inputs":{"type":"Approved","all":[{"n":{"equals":2}}]},"runner":null,"fact":"attempt_began"},{"branch":"","kind":"event","description":"Approved with n = 2","key":"event:197d491acd4e24412825478a","since":1799020800.0,"schedule":null,"filter":{"all":[{"n":{"equals":2}}]},"until":null,"deadline":null,"held_until":null,"fact":"wait_began"}]');
INSERT INTO "work_item_history" VALUES(3,3,1799020800.0,'[{"number":3,"workflow":"Fail","revision":1,"trigger":null,"cause":{"uid":"23e40dadd6e9438b985e6350","id":"2e2a7f95463b4734954fd35d28eb9168","logged_at":1799020800.0,"partition":1,"offset":1,"chain":""},"event":{"id":"2e2a7f95463b4734954fd35d28eb9168","type":"Asked","source":"/tests","time":"2027-01-04T00:00:00Z","n":2},"attributes":{},"schedule":null,"range":null,"window":null,"error":null,"fact":"created"},{"deadline":null,"fact":"began"},{"branch":"","step":"end","fact":"step_reached"},{"branch":"","inputs":{"outcome":"failed"},"runner":null,"fact":"attempt_began"},{"branch":"","state":"failed","outputs":{},"error":"ended by step end","fact":"step_ended"},{"outcome":"failed","error":"ended by step end","step":"end","fact":"stopping"},{"state":"failed","reason":"ended by step end","fact":"ended"}]');
INSERT INTO "work_item_history" VALUES(5,2,1799020800.0,'[{"outcome":"cancelled","error":"cancelled by root via root: not needed","step":null,"fact":"stopping"},{"state":"cancelled","reason":"cancelled by root via root: not needed","fact":"ended"}]');
INSERT INTO "work_item_history" VALUES(6,6,1799024400.0,'[{"number":6,"workflow":"Maintain","revision":1,"trigger":null,"cause":{"uid":"ffc3e8711d226e24710bea98","id":"9c6acf02a3a79840229d85ca-start","logged_at":1799024400.0,"partition":0,"offset":1,"chain":""},"event":{"id":"9c6acf02a3a79840229d85ca-start","type":"Scheduler.Event","source":"/tidebell/schedules","time":"2027-01-04T01:00:00Z","subject":"Maintenance/A","schedule_name":"Maintenance","event_type":"Start of Time Range","raised_at":"2027-01-04T01:00:00Z","missed":0,"manual":false,"backfill":false,"time_range_name":"A","timetable_name":"Periods","window_id":"9c6acf02a3a79840229d85ca","time_range_start":"2027-01-04T01:00:00Z","time_range_end":"2027-01-04T03:00:00Z"},"attributes":{},"schedule":"Maintenance","range":"A","window":{"id":"9c6acf02a3a79840229d85ca","schedule":"Maintenance","range":"A","end":1799031600.0,"closes":true},"error":null,"fact":"created"},{"ticket":6,"claims":["exclusive ''change''"],"late_at":1799031660.001,"fact":"queued"},{"deadline":null,"fact":"began"},{"branch":"","step":"find","fact":"step_reached"},{"branch":"","inputs":{"resource":"A"},"runner":null,"fact":"attempt_began"},{"branch":"","state":"completed","outputs":{"computers":["a1","a2"],"labels":{}},"error":null,"fact":"step_ended"},{"branch":"","step":"set_maintenance_mode","fact":"step_reached"},{"branch":"","inputs":{"computers":["a1","a2"]},"runner":null,"fact":"attempt_began"},{"holder":"9fa4b5e07445d4869c87a3e6","computers":["a1","a2"],"window":{"id":"9c6acf02a3a79840229d85ca","schedule":"Maintenance","range":"A","end":1799031600.0,"closes":true},"fact":"holds_placed"},{"branch":"","state":"completed","outputs":{"holder":"9fa4b5e07445d4869c87a3e6"},"error":null,"fact":"step_ended"},{"branch":"","step":"patch","fact":"step_reached"},{"branch":"","inputs":{"function":"tests.support.work:work","args":{"name":"patch","gate":null}},"runner":"6831c432b930","fact":"attempt_began"}]');
INSERT INTO "work_item_history" VALUES(7,6,1799024400.0,'[{"branch":"","state":"completed","outputs":{"result":"patch"},"error":null,"fact":"step_ended"},{"branch":"","step":"wait_for_scheduled_event","fact":"step_reached"},{"branch":"","inputs":{"schedule_name":"Maintenance","event_type":"end"},"runner":null,"fact":"attempt_began"},{"branch":"","kind":"window","description":"the end of its window, Maintenance: A","key":"window:9c6acf02a3a79840229d85ca","since":0,"schedule":"Maintenance","filter":{},"until":null,"deadline":null,"held_until":null,"fact":"wait_began"}]');
INSERT INTO "work_item_history" VALUES(8,8,1799028000.0,'[{"number":8,"workflow":"Maintain","revision":1,"trigger":null,"cause":{"uid":"4caec14eaac1b7b3928bb0f0","id":"2ba95a853c962d1995b3995b-start","logged_at":1799028000.0,"partition":0,"offset":3,"chain":""},"event":{"id":"2ba95a853c962d1995b3995b-start","type":"Scheduler.Event","source":"/tidebell/schedules","time":"2027-01-04T02:00:00Z","subject":"Maintenance/B","schedule_name":"Maintenance","event_type":"Start of Time Range","raised_at":"2027-01-04T02:00:00Z","missed":0,"manual":false,"backfill":false,"time_range_name":"B","timetable_name":"Periods","window_id":"2ba95a853c962d1995b3995b","time_range_start":"2027-01-04T02:00:00Z","time_range_end":"2027-01-04T04:00:00Z"},"attributes":{},"schedule":"Maintenance","range":"B","window":{"id":"2ba95a853c962d1995b3995b","schedule":"Maintenance","range":"B","end":1799035200.0,"closes":true},"error":null,"fact":"created"},{"ticket":8,"claims":["exclusive ''change''"],"late_at":1799035260.001,"fact":"queued"}]');
CREATE TABLE work_item_keys (
	"key" TEXT NOT NULL, 
	ticket INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	PRIMARY KEY ("key", ticket)
)
 WITHOUT ROWID

;
INSERT INTO "work_item_keys" VALUES('awaits:Maintenance',6,6);
INSERT INTO "work_item_keys" VALUES('claim:e7103ba7bf8067fcec8b7a25',6,6);
INSERT INTO "work_item_keys" VALUES('claim:e7103ba7bf8067fcec8b7a25',8,8);
INSERT INTO "work_item_keys" VALUES('event:a8c10038288c026749a75970',1,1);
INSERT INTO "work_item_keys" VALUES('window:9c6acf02a3a79840229d85ca',6,6);
CREATE TABLE work_items (
	number INTEGER NOT NULL, 
	id TEXT NOT NULL, 
	workflow TEXT NOT NULL, 
	revision INTEGER NOT NULL, 
	event_id TEXT NOT NULL, 
	schedule TEXT, 
	time_range TEXT, 
	caused_at DOUBLE NOT NULL, 
	created_at DOUBLE NOT NULL, 
	state TEXT NOT NULL, 
	started_at DOUBLE, 
	ended_at DOUBLE, 
	reason TEXT, 
	wake_at DOUBLE, 
	PRIMARY KEY (number)
);
INSERT INTO "work_items" VALUES(1,'f73f08cab783c3554a6416df','Approve',1,'27602850460e48b3b5e96e2b7dad9a55',NULL,NULL,1799020800.0,1799020800.0,'waiting',1799020800.0,NULL,NULL,NULL);
INSERT INTO "work_items" VALUES(2,'3758533cdf1cdac0e2e806fe','Approve',1,'2e2a7f95463b4734954fd35d28eb9168',NULL,NULL,1799020800.0,1799020800.0,'cancelled',1799020800.0,1799020800.0,'cancelled by root via root: not needed',NULL);
INSERT INTO "work_items" VALUES(3,'d7a6ac15859ec9bef8632d52','Fail',1,'2e2a7f95463b4734954fd35d28eb9168',NULL,NULL,1799020800.0,1799020800.0,'failed',1799020800.0,1799020800.0,'ended by step end',NULL);
INSERT INTO "work_items" VALUES(6,'9fa4b5e07445d4869c87a3e6','Maintain',1,'9c6acf02a3a79840229d85ca-start','Maintenance','A',1799024400.0,1799024400.0,'waiting',1799024400.0,NULL,NULL,NULL);
INSERT INTO "work_items" VALUES(8,'45b32ddfe9b574e1e667ed8c','Maintain',1,'2ba95a853c962d1995b3995b-start','Maintenance','B',1799028000.0,1799028000.0,'queued',NULL,NULL,NULL,1799035260.001);
CREATE INDEX ix_answers_at ON answers (at);
CREATE UNIQUE INDEX log_by_topic ON log (topic, number);
CREATE INDEX timers_by_due ON timers (due, is_cursor, time_range);
CREATE UNIQUE INDEX work_items_by_id ON work_items (id);
CREATE INDEX work_items_by_range ON work_items (time_range, number) WHERE time_range IS NOT NULL;
CREATE INDEX work_items_by_state ON work_items (state, number);
CREATE INDEX work_items_by_time ON work_items (created_at);
CREATE INDEX work_items_by_wake ON work_items (wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX work_items_by_workflow ON work_items (workflow, number);
CREATE INDEX history_by_work_item ON work_item_history (number, sequence);
CREATE INDEX events_by_range ON events (time_range, number) WHERE time_range IS NOT NULL;
CREATE INDEX events_by_schedule ON events (schedule, number) WHERE schedule IS NOT NULL;
CREATE INDEX events_by_time ON events (time);
CREATE INDEX events_by_type ON events (type, number);
CREATE UNIQUE INDEX events_by_uid ON events (uid);
COMMIT;
