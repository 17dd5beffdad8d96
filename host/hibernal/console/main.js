// The frame around the pages, and the way from an address to its page.

import { isSignedIn, signOut } from "./api.js";
import { h, nodes, redraw, svg } from "./dom.js";
import { zone } from "./format.js";
import { toasts } from "./forms.js";
import { follow } from "./live.js";
import { inboxPage } from "./pages/inbox.js";
import { overviewPage } from "./pages/overview.js";
import { runPage } from "./pages/run.js";
import { runsPage } from "./pages/runs.js";
import { settingsPage } from "./pages/settings.js";
import { signInPage } from "./pages/sign-in.js";
import { workflowPage } from "./pages/workflow.js";
import { workflowsPage } from "./pages/workflows.js";
import { empty, failure } from "./parts.js";
import { loadSession, me } from "./session.js";

/** @import { Child } from "./dom.js" */
/** @typedef {(query: Record<string, string>, name: string) => Promise<Child>} PageOf */

/** @type {{path: string, title: string, icon: string, all: PageOf, one?: PageOf}[]} */
const SECTIONS = [
  { path: "", title: "Overview", icon: "M4 16v-5M10 16V4M16 16V8", all: overviewPage },
  { path: "runs", title: "Runs", icon: "M6 4l10 6-10 6z", all: runsPage, one: runPage },
  {
    path: "workflows",
    title: "Workflows",
    icon: "M7 3h6v4H7zM10 7v3M5 13v-3h10v3M2.5 13h5v4h-5zM12.5 13h5v4h-5z",
    all: workflowsPage,
    one: workflowPage,
  },
  {
    path: "inbox",
    title: "Inbox",
    icon: "M3 11l2-7h10l2 7v5H3zM3 11h4l1 2h4l1-2h4",
    all: inboxPage,
  },
  {
    path: "settings",
    title: "Settings",
    icon: "M3 6h14M3 14h14M7 3.5v5M13 11.5v5",
    all: settingsPage,
    one: settingsPage,
  },
];

const main = h("main", { tabindex: -1 });
const links = SECTIONS.map(({ path, title, icon }) =>
  h(
    "a",
    { href: `#/${path}` },
    svg("svg", { viewBox: "0 0 20 20", "aria-hidden": "true" }, svg("path", { d: icon })),
    title,
  ),
);
let visits = 0;
let shownPath = "";

async function show() {
  const visit = ++visits;
  const [path, search] = location.hash.slice(2).split("?");
  const [first, name] = path.split("/");
  const section = SECTIONS.find((it) => it.path === first);
  const page = name ? section?.one : section?.all;
  const query = Object.fromEntries(new URLSearchParams(search));
  main.ariaBusy = "true";
  const load = async () =>
    page ? page(query, decodeURIComponent(name ?? "")) : empty("There is no such page");
  const content = await load().catch(failure);
  if (visit !== visits) return;
  main.ariaBusy = null;
  document.querySelector("dialog")?.close();
  redraw(main, content);
  links.forEach((link, index) => {
    link.ariaCurrent = SECTIONS[index] === section ? "page" : null;
  });
  document.title = `${main.querySelector("h1")?.firstChild?.textContent ?? "Console"} · hibernal`;
  if (visit > 1 && path !== shownPath) main.focus({ preventScroll: true });
  if (path !== shownPath || query.cursor) scrollTo(0, 0);
  shownPath = path;
}

async function start() {
  await loadSession();
  const offline = h("span", { class: "badge failed", role: "alert", hidden: true }, "offline");
  const bar = h(
    "header",
    "bar",
    h("button", { class: "skip", click: () => main.focus() }, "Skip to the page"),
    h("div", "brand", h("img", { src: "icon.svg", alt: "" }), "hibernal", offline),
    h("nav", { "aria-label": "Sections" }, links),
    h(
      "div",
      "who",
      h(
        "div",
        "",
        h("strong", "", me.tenant),
        h("small", "soft", `${me.token.roles.join(", ")} · ${zone()}`),
      ),
      h("button", { click: signOut }, "Sign out"),
    ),
  );
  await show();
  document.body.replaceChildren(h("div", "frame", bar, main), toasts);
  addEventListener("hashchange", show);
  follow((isLive) => {
    offline.hidden = isLive;
  });
}

if (isSignedIn())
  start().catch((error) => document.body.replaceChildren(...nodes(signInPage(error))));
else document.body.replaceChildren(signInPage());
