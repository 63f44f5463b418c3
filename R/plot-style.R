# The look that all figures share. The colours are the first of python/semaphone/report/style.py.

# Column names in aesthetics. Importing `.data` from rlang would slow the start of every worker.
utils::globalVariables(".data")

house_blue <- "#0072B2"
house_orange <- "#E69F00"

house_theme <- function(...) {
  ggplot2::theme_bw() + ggplot2::theme(...)
}
