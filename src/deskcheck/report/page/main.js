const { dataset: rootData } = document.documentElement;
if (preference("theme")) rootData.theme = preference("theme");
byId("theme").onclick = () => {
  const dark = rootData.theme ? rootData.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  rootData.theme = preference("theme", dark ? "light" : "dark");
};

let scrollTimer;
history.scrollRestoration = "manual";
addEventListener("scroll", () => {
  clearTimeout(scrollTimer);
  scrollTimer = setTimeout(keepScroll, 150);
});
addEventListener("click", keepScroll, { capture: true });
addEventListener("popstate", route);
addEventListener("keydown", pressed);

offline("store", () => DATA.runs);
async function firstScreen() {
  const { version } = LIVE ? await api("pulse") : {};
  await askForRuns({});
  return version;
}

firstScreen().catch((error) => complain(error.message)).then((version) => LIVE && keepUp(version));
