#' Plot a mixed model
#'
#' `plot_effects()` draws [effect_table()], on the response's own scale and with 95% intervals.
#' `plot_residuals()` draws the standardized residuals against the fitted values, where they should
#' form an even band, and against normal quantiles, where they should follow the diagonal.
#' `autoplot()` draws the effects of one of the [duration_models()].
#'
#' @inheritParams model_tables
#' @param object The result of [duration_models()].
#' @param which The letter of the model.
#' @param ... Passed to [effect_table()], such as `predictors` and `logged`. `autoplot()` has none.
#' @return A ggplot.
#' @examples
#' model <- mixed_model(log(duration) ~ affix + rate + (1 | speaker), simulate_durations())
#' plot_effects(model)
#' plot_residuals(model)
#' @export
plot_effects <- function(model, ...) {
  draw_effects(effect_table(model, ...))
}

#' @rdname plot_effects
#' @exportS3Method ggplot2::autoplot
autoplot.duration_models <- function(object, which = "A", ...) { # nolint: object_name_linter.
  which <- match.arg(which, names(object$models))
  draw_effects(object$effects[object$effects$model == which, ]) +
    ggplot2::ggtitle(paste("Model", which))
}

draw_effects <- function(effects) {
  if (!nrow(effects)) stop_input("The model has no fixed effects to plot.")
  effects$panel <- factor(effects$predictor_label, unique(effects$predictor_label))
  # Panels must share one kind of axis, so levels get whole positions far beyond all the numbers.
  level <- !is.na(effects$level)
  beyond <- ceiling(10 * max(1, abs(effects$value), na.rm = TRUE))
  effects$value[level] <- beyond + seq_len(sum(level))
  breaks <- function(limits) {
    if (limits[1] < beyond / 2) pretty(limits, 4) else effects$value[level]
  }
  labels <- function(at) {
    of_levels <- any(at > beyond, na.rm = TRUE)
    if (of_levels) effects$level[level][at - beyond] else format(at, trim = TRUE)
  }
  margins <- rbind(effects[level, ], effects[level, ])
  margins$value <- margins$value + rep(c(-0.4, 0.4), each = sum(level))
  ggplot2::ggplot(mapping = ggplot2::aes(.data$value, .data$estimate, ymin = .data$lower,
                                         ymax = .data$upper)) +
    ggplot2::geom_ribbon(data = effects[!level, ], fill = house_blue, alpha = 0.2) +
    ggplot2::geom_line(data = effects[!level, ], colour = house_blue) +
    ggplot2::geom_pointrange(data = effects[level, ], colour = house_blue) +
    ggplot2::geom_blank(data = margins) +
    ggplot2::facet_wrap("panel", scales = "free_x", strip.position = "bottom") +
    ggplot2::scale_x_continuous(NULL, breaks = breaks, labels = labels, minor_breaks = NULL) +
    ggplot2::ylab(effects$response_label[1]) +
    axis_strips()
}

#' @rdname plot_effects
#' @export
plot_residuals <- function(model) {
  rows <- residual_table(model)
  panels <- c("Fitted value", "Normal quantile")
  points <- data.frame(panel = rep(panels, each = nrow(rows)),
                       x = c(rows$fitted, rows$normal_quantile), y = rows$standardized)
  ggplot2::ggplot(points, ggplot2::aes(.data$x, .data$y)) +
    ggplot2::geom_abline(ggplot2::aes(intercept = 0, slope = .data$slope),
                         data.frame(panel = panels, slope = 0:1), colour = "grey50") +
    ggplot2::geom_point(colour = house_blue, alpha = 0.5, size = 1) +
    ggplot2::facet_wrap("panel", scales = "free_x", strip.position = "bottom") +
    ggplot2::labs(x = NULL, y = "Residual (SD)") +
    axis_strips()
}

# Each panel's title stands under it, as the title of its axis.
axis_strips <- function() {
  house_theme(strip.placement = "outside", strip.background = ggplot2::element_blank(),
              strip.text = ggplot2::element_text(size = ggplot2::rel(1)))
}
