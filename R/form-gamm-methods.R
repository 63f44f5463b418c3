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
#' @examples
#' \dontrun{
#' pair <- simulate_pair()
#' gamm <- form_gamm(pair$form, pair$tokens, ~ word)
#' plot(gamm)
#' plot(gamm, "residuals")
#' }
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
  draw <- if ("frequency_hz" %in% names(cells)) draw_cell_surfaces else draw_cell_curves
  draw(cells) + ggplot2::xlab(time_label) + house_theme(panel.spacing.x = ggplot2::unit(1, "lines"))
}

draw_cell_curves <- function(cells) {
  labels <- ifelse(nzchar(cells$unit), paste0(cells$channel, " (", cells$unit, ")"), cells$channel)
  cells$channel <- factor(labels, unique(labels))
  curves <- length(unique(cells$time)) > 1
  band <- if (curves) ggplot2::geom_ribbon else ggplot2::geom_linerange
  ggplot2::ggplot(cells, ggplot2::aes(.data$time, .data$estimate)) +
    ggplot2::geom_hline(yintercept = 0, colour = "grey50") +
    band(ggplot2::aes(ymin = .data$estimate - .data$margin, ymax = .data$estimate + .data$margin),
         alpha = 0.25, na.rm = TRUE) +
    (if (curves) ggplot2::geom_line else ggplot2::geom_point)(na.rm = TRUE) +
    ggplot2::geom_point(data = cells[cells$region, ], colour = house_orange) +
    ggplot2::facet_grid(channel ~ panel, scales = "free_y") +
    ggplot2::labs(y = "Effect", caption = "Bands are simultaneous. Points mark the region.")
}

draw_cell_surfaces <- function(cells) {
  frequencies <- sort(unique(cells$frequency_hz))
  times <- sort(unique(cells$time))
  shape <- c(length(frequencies), length(times))
  cells$band <- match(cells$frequency_hz, frequencies)
  outline <- stack_rows(lapply(split(cells, cells$panel), region_outline, shape))
  outline[c("x", "xend")] <- times[1] + diff(range(times)) * outline[c("x", "xend")]
  ticks <- unique(round(seq(1, shape[1], length.out = 6)))
  ggplot2::ggplot(cells, ggplot2::aes(.data$time, .data$band)) +
    ggplot2::geom_tile(ggplot2::aes(fill = .data$estimate)) +
    ggplot2::geom_segment(ggplot2::aes(.data$x, .data$y, xend = .data$xend, yend = .data$yend),
                          outline, linewidth = 0.7, lineend = "square") +
    ggplot2::scale_fill_distiller(cells$unit[1], palette = "RdBu",
                                  limits = c(-1, 1) * max(abs(cells$estimate), na.rm = TRUE)) +
    ggplot2::scale_y_continuous("Frequency (Hz)", breaks = ticks,
                                labels = round(frequencies[ticks])) +
    ggplot2::coord_cartesian(expand = FALSE) +
    ggplot2::facet_wrap("panel") +
    ggplot2::labs(caption = "The region is outlined.")
}
