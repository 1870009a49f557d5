// Four changes to Sphinx's search, whose script comes before this one.

// A name's entry in the reference comes first, and then the pages whose titles hold the whole query.
let asked = "";
Scorer.objNameMatch = 200;
Scorer.score = ([, title, anchor, , score]) => score + (!anchor && title.toLowerCase().includes(asked) ? 100 : 0);

// A snippet is prose: it has no LaTeX, no code cells and none of their output.
const pageText = Search.htmlToText;
Search.htmlToText = (html, anchor) => {
  const page = new DOMParser().parseFromString(html, "text/html");
  page.querySelectorAll(".math").forEach((maths) => maths.replaceWith(maths.textContent.match(/^\\\(([^\\_^{]*)\\\)$/)?.[1] ?? "…"));
  page.querySelectorAll(".cell, .download, .viewcode-link, em:has(> [href$='setup.html'])").forEach((part) => part.remove());
  const entry = anchor && page.getElementById(anchor.slice(1))?.closest("dl");
  return entry ? entry.querySelector("dd").textContent : pageText(page.documentElement.outerHTML, anchor);
};

// "oversmoothing" is looked up as "over-smoothing", and likewise any word that a heading hyphenates.
const plainQuery = Search.query;
Search.query = (query) => {
  const hyphenated = Object.keys(Search._index.alltitles).join(" ").toLowerCase().match(/[a-z]+-[a-z]+/g) ?? [];
  const spelling = (word) => hyphenated.find((known) => known.replace("-", "") === word.toLowerCase()) ?? word;
  const respelt = query.replace(/\w+/g, spelling);
  asked = respelt.toLowerCase().trim();
  plainQuery(respelt);
};

// A page on disk may not read other files, so there the results have no snippets.
if (location.protocol === "file:") DOCUMENTATION_OPTIONS.SHOW_SEARCH_SUMMARY = false;
