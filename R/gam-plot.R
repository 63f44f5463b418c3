#' Plot a difference GAM
#'
#' Shows each group's mean and the difference surface with its contours; dotted contours lie one
#' standard error to either side. A form of one band, such as a pitch contour, is drawn as curves.
#'
#' @param object A [difference_gam()].
#' @param test A [contrast_test()] of the same tokens. Its simultaneous region is outlined.
#' @param panels `"means"`, `"difference"` or both.
#' @param frequencies The bands' centres in hertz, such as [band_frequencies()], to label the axis.
#'   A fit from [study_gam()] has its own.
#' @param unit The unit of the form. By default dB, or semitones for one band.
#' @param ... Ignored.
#' @return A ggplot.
#' @examples
#' pair <- simulate_pair()
#' ggplot2::autoplot(difference_gam(pair$form, pair$tokens))
#' @exportS3Method ggplot2::autoplot
autoplot.difference_gam <- function(object, test = NULL, panels = c("means", "difference"), # nolint: object_name_linter, line_length_linter.
                                    frequencies = NULL, unit = NULL, ...) {
  panels <- match.arg(panels, several.ok = TRUE)
  shape <- dim(object$difference)
  if (is.null(unit)) unit <- if (shape[1] == 1) "semitones" else "dB"
  if (is.null(frequencies)) frequencies <- object$frequencies
  if (!is.null(frequencies) && length(frequencies) != shape[1]) {
    stop_input("`frequencies` has ", length(frequencies), " values, and the fit has ", shape[1],
               " bands. Give one for each band.")
  }
  cells <- as.data.frame(object)
  cells$region <- c(t(checked_region(test, object)))
  cells$time <- (cells$time - 1) / max(1, shape[2] - 1)
  titles <- c(object$levels, paste(object$levels[2], "minus", object$levels[1]))
  panel <- function(number, value) cbind(cells, value, panel = factor(titles[number], titles))
  parts <- list(means = rbind(panel(1, cells$mean_a), panel(2, cells$mean_b)),
                difference = panel(3, cells$difference))[panels]
  layers <- if (min(shape) == 1) {
    curve_layers(parts, if (shape[1] == 1) "time" else "band", unit)
  } else {
    surface_layers(parts, shape, frequencies, unit)
  }
  theme <- house_theme(panel.spacing.x = ggplot2::unit(1, "lines"),
                       plot.caption = ggplot2::element_text(hjust = 0))
  ggplot2::ggplot() + theme + layers +
    ggplot2::labs(caption = if (!is.null(parts$difference)) difference_caption(test, min(shape)))
}

checked_region <- function(test, fit) {
  if (is.null(test)) {
    return(array(FALSE, dim(fit$difference)))
  }
  # Python spells True and 1.0 where R spells TRUE and 1.
  spelled <- function(levels) sub("\\.0$", "", tolower(levels))
  same <- is.list(test) && identical(dim(test$region), dim(fit$difference)) &&
    setequal(spelled(test$levels), spelled(fit$levels))
  if (!same) stop_input("`test` must be a contrast_test() of the same form and groups as the fit.")
  test$region
}

difference_caption <- function(test, narrowest) {
  errors <- paste(if (narrowest == 1) "The band shows" else "Dotted contours show",
                  "one standard error of the GAM, which is too small to test with.")
  if (is.null(test)) {
    return(errors)
  }
  marked <- if (any(test$region)) {
    "The marked region is where the adjusted test finds a difference."
  } else {
    "The adjusted test singles out no region."
  }
  paste(c(strwrap(test$sentence, 100), marked, errors), collapse = "\n")
}

surface_layers <- function(parts, shape, frequencies, unit) {
  ticks <- unique(round(seq(1, shape[1], length.out = 6)))
  list(
    if (!is.null(parts$means)) {
      list(
        ggplot2::geom_raster(ggplot2::aes(.data$time, .data$band, fill = .data$value), parts$means),
        ggplot2::scale_fill_viridis_c(paste0("Mean (", unit, ")"),
                                      guide = ggplot2::guide_colourbar(order = 1))
      )
    },
    if (!is.null(parts$difference)) difference_layers(parts$difference, shape, unit),
    ggplot2::facet_wrap("panel", nrow = 1),
    ggplot2::scale_x_continuous("Normalized time", breaks = c(0, 0.5, 1), expand = c(0, 0)),
    ggplot2::scale_y_continuous(
      if (is.null(frequencies)) "Band" else "Frequency (Hz)", breaks = ticks, expand = c(0, 0),
      labels = if (is.null(frequencies)) ticks else round(frequencies[ticks])
    ),
    ggplot2::theme(legend.position = "bottom", legend.title = ggplot2::element_text(vjust = 0.8),
                   legend.key.width = ggplot2::unit(1.8, "lines"))
  )
}

difference_layers <- function(cells, shape, unit) {
  contour <- function(shift, ...) {
    ggplot2::geom_contour(
      ggplot2::aes(.data$time, .data$band, z = .data$value + shift * .data$standard_error), cells,
      breaks = pretty(cells$value, 6), colour = "grey25", ...
    )
  }
  list(
    # The means use the fill scale, so the difference takes its fill from the colour scale.
    ggplot2::geom_tile(
      ggplot2::aes(.data$time, .data$band, colour = .data$value,
                   fill = ggplot2::after_scale(.data$colour)),
      cells
    ),
    ggplot2::scale_colour_distiller(paste0("Difference (", unit, ")"), palette = "RdBu",
                                    limits = c(-1, 1) * max(abs(cells$value)),
                                    guide = ggplot2::guide_colourbar(order = 2)),
    contour(0, linewidth = 0.3),
    lapply(c(-1, 1), contour, linewidth = 0.2, linetype = "dotted"),
    ggplot2::geom_segment(
      ggplot2::aes(.data$x, .data$y, xend = .data$xend, yend = .data$yend),
      region_outline(cells, shape), linewidth = 0.9, lineend = "square"
    )
  )
}

# The edges of the region's cells that face a cell outside it.
region_outline <- function(cells, shape) {
  inside <- matrix(FALSE, shape[1] + 2, shape[2] + 2)
  inside[1 + seq_len(shape[1]), 1 + seq_len(shape[2])] <- t(matrix(cells$region, shape[2]))
  flat <- which(diff(inside) != 0, arr.ind = TRUE) - 1
  upright <- which(t(diff(t(inside))) != 0, arr.ind = TRUE) - 1
  edges <- data.frame(
    x = (c(flat[, 2] - 0.5, upright[, 2] + 0.5) - 1) / (shape[2] - 1),
    xend = (c(flat[, 2], upright[, 2]) - 0.5) / (shape[2] - 1),
    y = c(flat[, 1] + 0.5, upright[, 1] - 0.5),
    yend = c(flat[, 1], upright[, 1]) + 0.5
  )
  cbind(edges, panel = rep(cells$panel[1], nrow(edges)))
}

curve_layers <- function(parts, axis, unit) {
  along <- ggplot2::aes(.data[[axis]], .data$value)
  means <- parts$means
  difference <- parts$difference
  list(
    if (!is.null(means)) {
      means$group <- means$panel
      means$panel <- factor("Means", c("Means", levels(difference$panel)[3]))
      list(
        ggplot2::geom_line(ggplot2::aes(.data[[axis]], .data$value, colour = .data$group), means),
        ggplot2::scale_colour_manual(NULL, values = c(house_blue, house_orange))
      )
    },
    if (!is.null(difference)) {
      list(
        ggplot2::geom_line(ggplot2::aes(.data[[axis]], 0), difference, colour = "grey60"),
        ggplot2::geom_ribbon(
          ggplot2::aes(.data[[axis]], ymin = .data$value - .data$standard_error,
                       ymax = .data$value + .data$standard_error),
          difference, alpha = 0.2
        ),
        ggplot2::geom_line(along, difference),
        ggplot2::geom_point(along, difference[difference$region, ])
      )
    },
    ggplot2::facet_wrap("panel", nrow = 1, scales = "free_y"),
    ggplot2::labs(x = c(time = "Normalized time", band = "Band")[[axis]], y = unit)
  )
}
