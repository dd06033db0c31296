// Runs in every frame before the page's own scripts.
(() => {
  // Timers run ten times as fast, so that a short wait shows what a visitor sees after several seconds.
  const SPEED = 10;
  const { setTimeout: after, setInterval: every } = window;
  window.setTimeout = (work, delay, ...rest) => after(work, delay / SPEED, ...rest);
  window.setInterval = (work, delay, ...rest) => every(work, Math.max(20, delay / SPEED || 0), ...rest);

  // So does a refresh to another URL.
  addEventListener("load", () => {
    const refresh = document.querySelector("meta[http-equiv=refresh i]")?.content ?? "";
    const [, seconds, url] = refresh.match(/^\s*([\d.]+)[\s;,]+(?:url\s*=\s*)?["']?([^"']+)/i) ?? [];
    if (url && seconds <= 30) after(() => location.replace(url), 500);
  });

  // Each round must ask for the same URLs, also where they hold a random number.
  let seed = 1;
  Math.random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
})();
