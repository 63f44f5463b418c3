# The layout of a GAM's data: a table of tokens and a grid of cells, whose product is the long
# table. Cells run through time within band.

paper_covariates <- c("duration", "speaking_rate", "pause_before", "pause_after")
long_names <- c("value", "time", "band", "second", "token")

#' The long table behind a difference GAM
#'
#' @inheritParams difference_gam
#' @param by Name of a column with two values, if the table is to have `second`. By default `word`,
#'   if that has two.
#' @return A data frame with a row per token and cell, in order of token, band and time. It has
#'   `value`, `time` and `band` (both counted from 1), `second` (0 for the first level of `by`, 1
#'   for the second), `token` (a factor of row numbers) and the columns of `tokens`. Text becomes
#'   factors, ordered factors stay ordered, and names are made syntactic, as mgcv needs:
#'   `speech rate` becomes `speech.rate`. Cells that were not measured are `NA`.
#' @examples
#' pair <- simulate_pair(n = 10)
#' head(long_table(pair$form, pair$tokens))
#' @export
long_table <- function(form, tokens, by = NULL) {
  require_columns(tokens, character(), "The token table")
  words <- tokens[["word"]]
  if (is.null(by) && !anyNA(words) && length(unique(words)) == 2) by <- "word"
  form <- rows_of_form(form, tokens)
  cross_layout(gam_layout(form, tokens, by), form)
}

# A form's values in the order of a table's tokens, where ids tie the two together.
rows_of_form <- function(form, tokens) {
  is_form <- inherits(form, "semaphone_form")
  ids <- if (is_form) form$ids else form_of_array(form)$ids
  values <- if (is_form) form$values else form
  if (!length(ids) || !all(names(ids) %in% names(tokens))) {
    return(values)
  }
  keys <- function(table) do.call(paste, c(unname(as.list(table)[names(ids)]), sep = "\r"))
  own <- keys(ids)
  if (identical(own, keys(tokens))) {
    return(values)
  }
  rows <- match(keys(tokens), own)
  if (anyNA(rows) || anyDuplicated(own)) {
    stop_input("The table's tokens are not those of the form. Measure the tokens that you model.")
  }
  values[rows, , , drop = FALSE]
}

gam_layout <- function(form, tokens, by) {
  if (!is.null(by) && (!is.character(by) || length(by) != 1)) {
    stop_input("`by` must be the name of one column.")
  }
  require_columns(tokens, by, "The token table")
  check_form(form, nrow(tokens))
  columns <- lapply(tokens, model_column)
  own <- list(token = factor(seq_len(nrow(tokens))))
  group <- if (!is.null(by)) two_groups(tokens[[by]], by)
  if (!is.null(by)) {
    columns[[by]] <- group
    own <- c(list(second = as.integer(group) - 1), own)
  }
  renamed <- stats::setNames(syntactic_names(names(tokens), long_names), names(tokens))
  list(
    tokens = list2DF(c(own, stats::setNames(columns, renamed))),
    grid = expand.grid(time = seq_len(dim(form)[3]), band = seq_len(dim(form)[2]),
                       KEEP.OUT.ATTRS = FALSE),
    shape = dim(form)[2:3], renamed = renamed, by = unname(renamed[by]), levels = levels(group)
  )
}

# Names that are syntactic already stay as they are, unless they are `reserved`.
syntactic_names <- function(names, reserved = character()) {
  make.names(c(reserved, names), unique = TRUE)[length(reserved) + seq_along(names)]
}

check_form <- function(form, n) {
  if (!is.numeric(form) || length(dim(form)) != 3 || any(dim(form)[2:3] == 0)) {
    stop_input("`form` must be a numeric array of tokens by bands by time steps.")
  }
  if (dim(form)[1] != n) {
    stop_input("`form` has ", dim(form)[1], " tokens and the token table has ", n,
               " rows. Select the same tokens from both.")
  }
}

require_complete <- function(form) {
  if (!is.finite(sum(form))) {
    rows <- which(!is.finite(rowSums(form)))
    stop_input("`form` has missing or infinite values in ", length(rows), " of its tokens (first: ",
               "token ", rows[1], ", counting from 1). Leave those tokens out.")
  }
}

two_groups <- function(column, by) {
  if (anyNA(column)) {
    stop_input("Column ", quoted(by), " is missing for ", sum(is.na(column)),
               " tokens. Fill it in, or leave those tokens out.")
  }
  group <- as_factor(plain_column(column))
  if (nlevels(group) != 2) {
    stop_input("Column ", quoted(by), " must have two values, but has ", nlevels(group), ": ",
               toString(levels(group), width = 80), ". Select the tokens of two.")
  }
  group
}

# Sorted as Python sorts, whatever the locale. A factor loses its unused levels, and nothing else.
as_factor <- function(column) {
  if (is.factor(column)) {
    return(if (all(tabulate(column, nlevels(column)) > 0)) column else droplevels(column))
  }
  if (is.character(column)) column <- enc2utf8(column)
  factor(column, levels = sort(unique(column), method = "radix"))
}

model_column <- function(column) {
  column <- plain_column(column)
  if (is.character(column) || is.factor(column)) as_factor(column) else column
}

cross_layout <- function(layout, form, columns = names(layout$tokens)) {
  n <- nrow(layout$tokens)
  cells <- nrow(layout$grid)
  value <- if (is.null(form)) rep(NA_real_, n * cells) else aperm(form)
  attributes(value) <- NULL
  list2DF(c(
    list(value = as.double(value)),
    lapply(layout$grid, rep, times = n),
    lapply(layout$tokens[columns], `[`, rep(seq_len(n), each = cells))
  ))
}

# A value per cell of the grid, as a matrix of bands by time steps.
as_surface <- function(values, layout) {
  matrix(values, layout$shape[1], layout$shape[2], byrow = TRUE)
}

# Two such sets of values, as an array of levels by bands by time steps.
as_surfaces <- function(values, layout) {
  aperm(array(values, c(rev(layout$shape), 2)))
}
