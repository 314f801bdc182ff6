// The colours of what is drawn, to match styles/base.css. The series stay apart under the common colour blindnesses.

export const SERIES = ["#0072b2", "#bd7100", "#009e73", "#b8578f", "#3aa3dd", "#6a4fc1", "#7d7400", "#7a4a21"];
export const INK = "#1b2330";
export const FAINT = "#566173";
export const GRID = "#e8ecf2";
export const BAD = "#c5221f";
export const FONT = '-apple-system, BlinkMacSystemFont, "Segoe UI", Roboto, "Noto Sans", "Liberation Sans", sans-serif';
