// Keeps the page of a running crawl up to date, unless the reader has focused or selected something in it.
setInterval(async () => {
  const shown = document.querySelector("#crawl[data-running]");
  const inUse = () => shown.contains(document.activeElement) || !getSelection().isCollapsed;
  if (!shown || document.hidden || inUse()) return;
  const reply = await fetch(location.href).catch(() => null);
  if (!reply?.ok) return;
  const fresh = new DOMParser().parseFromString(await reply.text(), "text/html").getElementById("crawl");
  if (fresh && !inUse()) shown.replaceWith(fresh);
}, 3000);
