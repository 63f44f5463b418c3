# gratia and emmeans compare the levels of a factor, and the paper's model has the number `second`.

# The same fit with a difference smooth for each level of `by`, of which the first is zero.
in_terms_of_groups <- function(model) {
  groups <- model$groups
  by <- vapply(model$smooth, `[[`, "", "by")
  if (is.null(groups) || sum(grepl("second", by, fixed = TRUE)) != 1) {
    return(model)
  }
  difference <- model$smooth[[match("second", by)]]
  own <- smooth_columns(difference)
  levels <- lapply(groups$levels, function(level) {
    label <- paste0(sub("second$", "", difference$label), groups$by, level)
    replace(difference, c("by", "by.level", "label"), list(groups$by, level, label))
  })
  added <- length(model$coefficients) + seq_along(own)
  levels[[1]][c("first.para", "last.para")] <- range(added)
  model$smooth <- c(model$smooth[by != "second"], levels)
  model$coefficients[added] <- 0
  names(model$coefficients)[c(added, own)] <-
    paste0(rep(vapply(levels, `[[`, "", "label"), each = length(own)), ".", seq_along(own))
  model$edf <- replace(0 * model$coefficients, seq_along(model$edf), model$edf)
  for (name in c("Vp", "Vc", "Ve")) {
    model[[name]] <- as.matrix(Matrix::bdiag(model[[name]], matrix(0, length(own), length(own))))
  }
  renamed <- function(formula) {
    swap <- list(second = as.name(groups$by))
    global(stats::as.formula(do.call(substitute, list(stats::formula(formula), swap))))
  }
  model$pred.formula <- renamed(model$pred.formula)
  model$model[[groups$by]] <- factor(groups$levels[model$model$second + 1], groups$levels)
  model$model$value <- model$y
  model$model <- stats::model.frame(renamed(model$terms), model$model, na.action = stats::na.pass)
  model$terms <- attr(model$model, "terms")
  model$var.summary$second <- NULL
  model$var.summary[[groups$by]] <- factor(groups$levels[1], groups$levels)
  structure(model, class = c("gam", "glm", "lm"))
}

#' @exportS3Method gratia::difference_smooths
difference_smooths.expanded_gam <- function(model, ...) { # nolint: object_name_linter, object_length_linter, line_length_linter.
  model <- in_terms_of_groups(model)
  utils::getS3method("difference_smooths", "gam", envir = asNamespace("gratia"))(model, ...)
}

#' @exportS3Method emmeans::recover_data
recover_data.difference_gam <- function(object, ...) { # nolint: object_name_linter.
  emmeans::recover_data(in_terms_of_groups(object$model), ...)
}

#' @exportS3Method emmeans::emm_basis
emm_basis.difference_gam <- function(object, ...) { # nolint: object_name_linter.
  emmeans::emm_basis(in_terms_of_groups(object$model), ...)
}
