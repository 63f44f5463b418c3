#' Partial effects and pairwise comparisons
#'
#' `effect_table()` predicts the response along each fixed predictor, averaged over the data's
#' other predictors, with random effects at zero. `pairwise_comparisons()` tests the differences
#' between those predictions for the levels of a factor.
#'
#' A response that the formula wraps in `log()`, `log2()`, `log10()` or `sqrt()` is transformed
#' back. From logarithms, that gives a geometric mean. A binomial or Poisson model gives
#' probabilities or counts.
#'
#' @inheritParams model_tables
#' @param predictors Names of the predictors. By default all, or all factors.
#' @param logged Names of columns, the response or predictors, that already hold natural
#'   logarithms and are to be transformed back.
#' @param points Number of values at which a numeric predictor is evaluated.
#' @return `effect_table()`: a data frame with `predictor`, its `value` or `level`, the `estimate`
#'   with its 95% interval from `lower` to `upper`, and labels for the axes.
#'
#'   `pairwise_comparisons()`: a data frame with `predictor`, `level_a`, `level_b`, and the
#'   `estimate` of b minus a on the model's scale. Its `p_value`, `lower` and `upper` have Tukey's
#'   adjustment within the predictor; `p_unadjusted` has none.
#' @examples
#' model <- mixed_model(log(duration) ~ following + rate + (1 | speaker), simulate_durations())
#' effect_table(model, "following")
#' pairwise_comparisons(model)
#' @export
effect_table <- function(model, predictors = NULL, logged = character(), points = 25) {
  data <- model_data(model)
  model <- with_satterthwaite(model)
  response <- response_scale(stats::formula(model)[[2]], logged)
  if (is_generalized(model)) response$back <- stats::family(model)$linkinv
  design_at <- mean_design(model, data)
  effects <- lapply(chosen_predictors(model, data, predictors), function(predictor) {
    values <- predictor_values(model, data, predictor, points)
    design <- design_at(predictor, values)
    tests <- test_estimable(model, design, attr(design, "observed"))
    along <- !is_categorical(model, data, predictor)
    scale <- response_scale(as.name(predictor), logged)
    data.frame(
      predictor, value = if (along) scale$back(values) else NA_real_,
      level = if (along) NA_character_ else as.character(values),
      lapply(tests[c("estimate", "lower", "upper")], response$back),
      predictor_label = scale$label, response_label = response$label
    )
  })
  stack_rows(effects, data.frame(
    predictor = character(), value = numeric(), level = character(), estimate = numeric(),
    lower = numeric(), upper = numeric(), predictor_label = character(),
    response_label = character()
  ))
}

#' @rdname effect_table
#' @export
pairwise_comparisons <- function(model, predictors = NULL) {
  data <- model_data(model)
  model <- with_satterthwaite(model)
  chosen <- chosen_predictors(model, data, predictors)
  factors <- Filter(function(predictor) is_categorical(model, data, predictor), chosen)
  if (!is.null(predictors) && length(factors) < length(chosen)) {
    stop_input(quoted(setdiff(chosen, factors)), " is numeric, and has no levels to compare.")
  }
  design_at <- mean_design(model, data)
  comparisons <- lapply(factors, function(predictor) {
    values <- predictor_values(model, data, predictor)
    design <- design_at(predictor, values)
    pairs <- utils::combn(length(values), 2)
    contrasts <- design[pairs[2, ], , drop = FALSE] - design[pairs[1, ], ]
    tests <- test_estimable(model, contrasts, attr(design, "observed"))
    tests$p_unadjusted <- tests$p_value
    if (length(values) > 2) {
      tests$p_value <- stats::ptukey(sqrt(2) * abs(tests$t), length(values), tests$df,
                                     lower.tail = FALSE)
      margin <- stats::qtukey(0.95, length(values), tests$df) / sqrt(2) * tests$se
      tests[c("lower", "upper")] <- list(tests$estimate - margin, tests$estimate + margin)
    }
    levels <- as.character(values)
    data.frame(predictor, level_a = levels[pairs[1, ]], level_b = levels[pairs[2, ]], tests)
  })
  numbers <- c("estimate", "se", "df", "t", "p_value", "lower", "upper", "p_unadjusted")
  stack_rows(comparisons, data.frame(
    predictor = character(), level_a = character(), level_b = character(),
    matrix(0, 0, length(numbers), dimnames = list(NULL, numbers))
  ))
}

chosen_predictors <- function(model, data, predictors) {
  fixed <- fixed_variables(model, data)
  if (length(setdiff(predictors, fixed))) {
    stop_input(quoted(setdiff(predictors, fixed)), " is no fixed effect of this model. It has: ",
               toString(fixed), ".")
  }
  if (is.null(predictors)) fixed else predictors
}

# A numeric column counts as categorical where the formula makes it so, as factor(list) does.
is_categorical <- function(model, data, predictor) {
  frame <- stats::model.frame(stats::terms(model), data)
  variables <- as.list(attr(stats::terms(model), "variables"))[-1]
  own <- vapply(variables, function(variable) predictor %in% all.vars(variable), NA)
  !is.numeric(data[[predictor]]) || !all(vapply(frame[own], is.numeric, NA))
}

predictor_values <- function(model, data, predictor, points = 2) {
  column <- data[[predictor]]
  if (is_categorical(model, data, predictor)) {
    sort(unique(column), method = "radix")
  } else {
    seq(min(column), max(column), length.out = points)
  }
}

response_scale <- function(response, logged) {
  inverses <- list(log = exp, log2 = function(x) 2^x, log10 = function(x) 10^x,
                   sqrt = function(x) pmax(x, 0)^2)
  label <- function(part) if (is.name(part)) as.character(part) else deparse1(part)
  if (length(response) == 2 && deparse1(response[[1]]) %in% names(inverses)) {
    list(back = inverses[[deparse1(response[[1]])]], label = label(response[[2]]))
  } else if (label(response) %in% logged) {
    list(back = exp, label = paste0("exp(", label(response), ")"))
  } else {
    list(back = identity, label = label(response))
  }
}

# Returns a function that gives the design's column means when a predictor is set to each value.
# Its columns include those that the fit dropped.
mean_design <- function(model, data) {
  terms <- stats::delete.response(stats::terms(model))
  levels <- stats::.getXlevels(terms, stats::model.frame(terms, data, drop.unused.levels = TRUE))
  contrasts <- attr(stats::model.matrix(model), "contrasts")
  design_of <- function(rows) {
    frame <- stats::model.frame(terms, rows, xlev = levels)
    stats::model.matrix(terms, frame, contrasts.arg = contrasts)
  }
  data[] <- lapply(data, `attr<-`, "contrasts", NULL)
  observed <- design_of(data)
  variables <- lapply(labels(terms), function(term) all.vars(str2lang(term)))
  function(predictor, values) {
    own <- which(vapply(variables, function(used) predictor %in% used, NA))
    # Only the predictors that it interacts with need averaging over, a distinct row at a time.
    partners <- setdiff(intersect(unlist(variables[own]), names(data)), predictor)
    key <- do.call(paste, c(list(character(nrow(data))), unname(data[partners]), sep = "\r"))
    first <- which(!duplicated(key))
    weights <- tabulate(match(key, key[first])) / nrow(data)
    rows <- data[rep(first, length(values)), , drop = FALSE]
    rows[[predictor]][] <- rep(values, each = length(first))
    design <- rowsum(weights * design_of(rows), rep(seq_along(values), each = length(first)))
    others <- !attr(observed, "assign") %in% own
    design[, others] <- rep(colMeans(observed)[others], each = length(values))
    structure(design, observed = observed)
  }
}

# A contrast that hangs on a column that the fit dropped has no estimate.
test_estimable <- function(model, contrasts, observed) {
  kept <- colnames(contrasts) %in% names(fixed_part(model)$beta)
  tests <- test_contrasts(model, contrasts[, kept, drop = FALSE])
  if (!all(kept)) {
    alias <- qr.solve(observed[, kept, drop = FALSE], observed[, !kept, drop = FALSE])
    gap <- contrasts[, kept, drop = FALSE] %*% alias - contrasts[, !kept, drop = FALSE]
    tests[rowSums(abs(gap)) > 1e-6 * max(abs(observed[, !kept]), 1e-6), ] <- NA
  }
  tests
}
