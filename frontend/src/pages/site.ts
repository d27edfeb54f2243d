/** The script of every server-rendered page: forms, polling, and sending unsent editor work. */

import { getUserId } from "../api/client";
import { initializeForms } from "../site/forms";
import { pollLiveElements } from "../site/polling";
import { resolveConflict } from "../sync/conflicts";
import { Outbox } from "../sync/outbox";

initializeForms();
void pollLiveElements();
if (getUserId()) void new Outbox(resolveConflict).flush();
