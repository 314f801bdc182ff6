// Loads the page, and starts over if one of its files does not arrive. Chromium drops every request that is under way
// when a network interface comes or goes, and Docker makes one for each container.
const RETRY_MS = 1000;

import("./main.js").catch((error) => {
  if (!(error instanceof TypeError) || !/import/i.test(error.message)) throw error;
  document.querySelector("main").textContent = "The page did not load whole. Trying again…";
  setInterval(async () => {
    const answer = await fetch("/health").catch(() => null);
    if (answer?.ok) location.reload();
  }, RETRY_MS);
});
