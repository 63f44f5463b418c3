#' @export
print.form_gamm <- function(x, ...) {
  writeLines(strwrap(x$models$formula[1], exdent = 2))
  print(x$terms, row.names = FALSE, digits = 3)
  failed <- x$checks[!x$checks$ok, ]
  writeLines(c(
    sprintf("%s: %s", failed$channel, failed$advice),
    sprintf("%d tokens are left out; see $excluded.", nrow(x$excluded)[nrow(x$excluded) > 0]),
    "These p-values are the GAMM's; form_test() gives the verdict."
  ))
  invisible(x)
}

#' @exportS3Method stats::coef
coef.form_gamm <- function(object, ...) of_each_track(object, stats::coef, ...)

#' @exportS3Method stats::fitted
fitted.form_gamm <- function(object, ...) of_each_track(object, stats::fitted, ...)

#' @exportS3Method stats::residuals
residuals.form_gamm <- function(object, ...) of_each_track(object, stats::residuals, ...)

of_each_track <- function(gamm, method, ...) {
  if (is.null(gamm$fits)) {
    stop_input("A surface has no mgcv model. Its estimates are `$cells`, and the quantiles of its ",
               "residuals are `$residuals`.")
  }
  lapply(gamm$fits, method, ...)
}

#' Plot a form's GAMM
#'
#' Draws each contrast with its simultaneous band, or as a surface with the cells outlined where
#' that band excludes zero. `plot()` does the same.
#'
#' @param object A [form_gamm()].
#' @param type `"effects"`; `"residuals"` for their quantiles against normal ones; or, for tracks,
#'   `"autocorrelation"`.
#' @param contrasts Which of `object$contrasts$contrast` to draw. By default the first twelve.
#' @param ... Ignored.
#' @return A ggplot.
#' @examplesIf nzchar(Sys.getenv("SEMAPHONE_PYTHON"))
#' pair <- simulate_pair(bands = 2, steps = 11)
#' gamm <- form_gamm(pair$form, pair$tokens, ~ word)
#' plot(gamm)
#' plot(gamm, "residuals")
#' @exportS3Method ggplot2::autoplot
autoplot.form_gamm <- function(object, type = c("effects", "residuals", "autocorrelation"), # nolint: object_name_linter, line_length_linter.
                               contrasts = NULL, ...) {
  switch(match.arg(type),
    effects = draw_cells(object$cells, contrasts, object$time_label),
    residuals = ggplot2::ggplot(object$residuals,
                                ggplot2::aes(.data$normal_quantile, .data$residual)) +
      ggplot2::geom_abline(colour = "grey50") +
      ggplot2::geom_point(colour = house_blue, size = 1) +
      ggplot2::facet_wrap("channel") +
      ggplot2::labs(x = "Normal quantile", y = "Residual (SD)") +
      house_theme(),
    autocorrelation = draw_autocorrelation(object$autocorrelation)
  )
}

draw_autocorrelation <- function(lags) {
  if (!nrow(lags)) stop_input("The model of a surface has no AR(1) errors to check.")
  line <- function(column, label) {
    ggplot2::geom_line(ggplot2::aes(y = .data[[column]], colour = label), na.rm = TRUE)
  }
  ggplot2::ggplot(lags, ggplot2::aes(.data$lag)) +
    ggplot2::geom_hline(yintercept = 0, colour = "grey50") +
    line("before", "Raw") + line("after", "After AR(1)") +
    ggplot2::scale_colour_manual(NULL, values = c(house_blue, house_orange)) +
    ggplot2::scale_x_continuous("Lag (steps)", breaks = unique(lags$lag)) +
    ggplot2::facet_wrap("channel") +
    ggplot2::ylab("Correlation of residuals") +
    house_theme()
}

# Draws the `cells` of a GAMM or a test.
draw_cells <- function(cells, contrasts = NULL, time_label = "Time") {
  unknown <- setdiff(contrasts, cells$contrast)
  if (length(unknown)) {
    stop_input("There is no contrast ", quoted(unknown), ". There are: ",
               toString(unique(cells$contrast), width = 300))
  }
  cells <- cells[cells$contrast %in% (contrasts %||% utils::head(unique(cells$contrast), 12)), ]
  titles <- cells$contrast
  if (length(unique(cells$term)) > 1) titles <- paste0(cells$term, ": ", titles)
  cells$panel <- factor(titles, unique(titles))
  channels <- unique(cells$channel)
  over_time <- length(unique(cells$time)) > 1
  plot <- if (!over_time) {
    draw_cell_numbers(cells)
  } else if (!is.null(cells$frequency_hz) && !anyNA(cells$frequency_hz)) {
    draw_cell_surfaces(cells, cells$frequency_hz, "Frequency (Hz)")
  } else if (length(channels) > 6 && length(unique(cells$unit)) == 1) {
    draw_cell_surfaces(cells, match(cells$channel, channels), "Channel")
  } else {
    draw_cell_curves(cells)
  }
  plot + ggplot2::xlab(if (over_time) time_label else "Effect") +
    house_theme(panel.spacing.x = ggplot2::unit(1, "lines"))
}

with_bounds <- function(cells) {
  labels <- ifelse(nzchar(cells$unit), paste0(cells$channel, " (", cells$unit, ")"), cells$channel)
  cells$channel <- factor(labels, unique(labels))
  cells$low <- cells$low %||% (cells$estimate - cells$margin)
  cells$high <- cells$high %||% (cells$estimate + cells$margin)
  cells
}

draw_cell_numbers <- function(cells) {
  ggplot2::ggplot(with_bounds(cells), ggplot2::aes(.data$estimate, .data$panel)) +
    ggplot2::geom_vline(xintercept = 0, colour = "grey50") +
    ggplot2::geom_pointrange(ggplot2::aes(xmin = .data$low, xmax = .data$high),
                             colour = house_blue, na.rm = TRUE) +
    ggplot2::scale_y_discrete(NULL, limits = rev) +
    ggplot2::facet_wrap("channel", scales = "free_x")
}

draw_cell_curves <- function(cells) {
  cells <- with_bounds(cells)
  ggplot2::ggplot(cells, ggplot2::aes(.data$time, .data$estimate)) +
    ggplot2::geom_hline(yintercept = 0, colour = "grey50") +
    ggplot2::geom_ribbon(ggplot2::aes(ymin = .data$low, ymax = .data$high), alpha = 0.25,
                         na.rm = TRUE) +
    ggplot2::geom_line(na.rm = TRUE) +
    ggplot2::geom_point(data = cells[cells$region, ], colour = house_orange) +
    ggplot2::facet_grid(channel ~ panel, scales = "free_y") +
    ggplot2::labs(y = "Effect", caption = "Bands are simultaneous. Points mark the region.")
}

# `height` is each cell's place on the vertical axis.
draw_cell_surfaces <- function(cells, height, label) {
  heights <- sort(unique(height))
  times <- sort(unique(cells$time))
  shape <- c(length(heights), length(times))
  cells$band <- match(height, heights)
  outline <- stack_rows(lapply(split(cells, cells$panel), region_outline, shape))
  outline[c("x", "xend")] <- times[1] + diff(range(times)) * outline[c("x", "xend")]
  ticks <- unique(round(seq(1, shape[1], length.out = 6)))
  ggplot2::ggplot(cells, ggplot2::aes(.data$time, .data$band)) +
    ggplot2::geom_tile(ggplot2::aes(fill = .data$estimate)) +
    ggplot2::geom_segment(ggplot2::aes(.data$x, .data$y, xend = .data$xend, yend = .data$yend),
                          outline, linewidth = 0.7, lineend = "square") +
    centred_fill(cells$unit[1], cells$estimate) +
    ggplot2::scale_y_continuous(label, breaks = ticks, labels = round(heights[ticks])) +
    ggplot2::coord_cartesian(expand = FALSE) +
    ggplot2::facet_wrap("panel") +
    ggplot2::labs(caption = "The region is outlined.")
}

centred_fill <- function(label, values) {
  reach <- max(0, abs(values[is.finite(values)]))
  ggplot2::scale_fill_distiller(label, palette = "RdBu", limits = c(-reach, reach))
}
