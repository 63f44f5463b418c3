#' Tests as data frames and plots
#'
#' Methods for the results of [form_test()], [contrast_test()], [response_test()] and
#' [cluster_test()].
#'
#' @param x,object A test.
#' @param contrasts Which of `object$contrasts$contrast` to draw. By default the first twelve. Heat
#'   maps share one scale, so draw a slope by itself.
#' @param row.names,optional,... Ignored.
#' @return `tidy()` gives a row for each term or cluster, with broom's names `estimate`, `conf.low`,
#'   `conf.high` and `p.value`. `glance()` gives one row for the whole. `as.data.frame()` gives a
#'   row for each cell, with steps counted from 1. `autoplot()` gives a ggplot of those cells, and
#'   `plot()` draws it.
#' @seealso [tidy_methods]
#' @examplesIf nzchar(Sys.getenv("SEMAPHONE_PYTHON"))
#' pair <- simulate_pair()
#' test <- form_test(pair$form, pair$tokens, ~ word)
#' tidy(test)
#' plot(test)
#' @name test_methods
NULL

#' @rdname test_methods
#' @export
tidy.semaphone_form_test <- function(x, ...) {
  broom_names(x$terms[setdiff(names(x$terms), "sentence")])
}

#' @rdname test_methods
#' @export
tidy.semaphone_contrast_test <- function(x, ...) {
  data.frame(term = x$by, contrast = contrast_name(x), estimate = x$effect_size,
             conf.low = x$effect_interval[1], conf.high = x$effect_interval[2], unit = x$unit,
             p.value = x$p_value, verdict = x$verdict, design = x$design)
}

contrast_name <- function(test) {
  paste(rev(test$levels), collapse = " - ")
}

#' @rdname test_methods
#' @export
tidy.semaphone_cluster_test <- function(x, ...) {
  broom_names(x$clusters)
}

#' @rdname test_methods
#' @export
glance.semaphone_form_test <- function(x, ...) {
  data.frame(nobs = nrow(x$model$tokens), n_excluded = nrow(x$model$excluded),
             covariates = toString(unlist(x$model$covariates)), resolution = x$resolution)
}

#' @rdname test_methods
#' @export
glance.semaphone_contrast_test <- glance.semaphone_form_test

#' @rdname test_methods
#' @export
glance.semaphone_cluster_test <- function(x, ...) {
  data.frame(n_cells = length(x$t), n_clusters = nrow(x$clusters), n_draws = length(x$null),
             p.value = min(1, x$clusters$p_value))
}

# nolint start: object_name_linter, object_length_linter.

#' @rdname test_methods
#' @export
as.data.frame.semaphone_form_test <- function(x, row.names = NULL, optional = FALSE, ...) {
  replace(x$cells, "step", x$cells$step + 1L)
}

#' @rdname test_methods
#' @export
as.data.frame.semaphone_contrast_test <- function(x, row.names = NULL, optional = FALSE, ...) {
  cells <- numbered_cells(estimate = x$difference, margin = x$margin, region = x$region)
  data.frame(term = x$by, contrast = contrast_name(x), cells, unit = x$unit)
}

#' @rdname test_methods
#' @export
as.data.frame.semaphone_cluster_test <- function(x, row.names = NULL, optional = FALSE, ...) {
  cluster <- replace(c(x$labels) + 1L, c(x$labels) < 0, NA)
  index <- as.data.frame(arrayInd(seq_along(x$t), dim(as.array(x$t))))
  data.frame(stats::setNames(index, paste0("axis", seq_along(index))), t = c(x$t), cluster,
             p.value = as.numeric(x$clusters$p_value)[cluster])
}

#' @rdname test_methods
#' @exportS3Method ggplot2::autoplot
autoplot.semaphone_form_test <- function(object, contrasts = NULL, ...) {
  cells <- object$cells
  # A plain number gets the interval that goes with its verdict.
  if (nrow(cells) == nrow(object$contrasts)) {
    cells[c("low", "high")] <- object$contrasts[c("effect_low", "effect_high")]
  }
  draw_cells(cells, contrasts)
}

#' @rdname test_methods
#' @exportS3Method ggplot2::autoplot
autoplot.semaphone_contrast_test <- function(object, ...) {
  cells <- as.data.frame(object)
  if (nrow(cells) == 1) cells[c("low", "high")] <- as.list(object$effect_interval)
  single <- all(cells$channel == 1)
  cells$channel <- if (single) object$response else paste("channel", cells$channel)
  draw_cells(cbind(cells, time = cells$step), time_label = "Step")
}

#' @rdname test_methods
#' @exportS3Method ggplot2::autoplot
autoplot.semaphone_cluster_test <- function(object, ...) {
  cells <- as.data.frame(object)
  if ("axis3" %in% names(cells)) stop_input("Only a test over one or two axes can be drawn.")
  marked <- cells[which(cells$p.value <= 0.05), ]
  plot <- if ("axis2" %in% names(cells)) {
    ggplot2::ggplot(cells, ggplot2::aes(.data$axis1, .data$axis2)) +
      ggplot2::geom_tile(ggplot2::aes(fill = .data$t)) +
      centred_fill("t", cells$t)
  } else {
    ggplot2::ggplot(cells, ggplot2::aes(.data$axis1, .data$t)) + ggplot2::geom_line()
  }
  plot + ggplot2::geom_point(data = marked, size = 0.8) + house_theme() +
    ggplot2::labs(caption = "Points mark the clusters with p at most 0.05.")
}

# nolint end

# Matrices of channels by steps, as columns with a row for each cell.
numbered_cells <- function(...) {
  across <- lapply(list(...), t)
  data.frame(channel = c(col(across[[1]])), step = c(row(across[[1]])), lapply(across, c))
}

#' @export
plot.semaphone_form_test <- function(x, ...) draw_autoplot(x, ...)

#' @export
plot.semaphone_contrast_test <- plot.semaphone_form_test

#' @export
plot.semaphone_cluster_test <- plot.semaphone_form_test
