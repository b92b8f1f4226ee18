import { h } from "../core/dom.js";

// Each is one stroke on a grid of 24.
const paths = {
  now: "M3 12h4l3-7 4 14 3-7h4",
  history: "M12 7v5l3 2M21 12a9 9 0 1 1-18 0 9 9 0 0 1 18 0",
  folder: "M3 7a2 2 0 0 1 2-2h4l2 3h8a2 2 0 0 1 2 2v7a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2z",
  settings: "M4 7h9m4 0h3M4 17h3m4 0h9M15 4v6M9 14v6",
  add: "M12 5v14M5 12h14",
  video: "M4 5h16v14H4zM10 9.5v5l4.5-2.5z",
  file: "M6 3h8l4 4v14H6zM13 3v5h5",
  pause: "M9 6v12M15 6v12",
  play: "M8 5.5v13L18 12z",
  close: "M6 6l12 12M18 6 6 18",
  up: "M6 14l6-6 6 6",
  down: "M6 10l6 6 6-6",
  first: "M6 5h12M6 17l6-6 6 6",
  back: "M14 6l-6 6 6 6",
  grip: "M5 9h14M5 15h14",
  retry: "M19 12a7 7 0 1 1-2.5-5.4L19 9m0-5v5h-5",
  download: "M12 4v11m-5-4 5 5 5-5M5 20h14",
  done: "M5 13l4 4L19 7",
  warning: "M12 10v4m0 3v.1M12 4l9 16H3z",
  skip: "M6 12h12",
};

/** @typedef {keyof typeof paths} Icon */

/** @param {Icon} name */
export const icon = (name) => h("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": "true" }, h("path", { d: paths[name] }));
