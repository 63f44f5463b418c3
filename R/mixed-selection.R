#' Simplify a model as Schmitz et al. do
#'
#' `select_model()` removes one term at a time: first random slopes and intercepts, then fixed
#' effects, weakest first. A term stays if it passes all of three tests: its F value exceeds 2
#' (fixed effects only), it lowers the AIC, and its likelihood-ratio test has a p-value below
#' `alpha`. Likelihoods are compared by maximum likelihood. A term that an interaction or a random
#' slope rests on is not tested.
#'
#' `drop_inflated()` removes fixed effects while any has a [variance_inflation()] `vif` of `limit`
#' or more, taking the one with the largest `gvif` first.
#'
#' `trim_residuals()` refits the model once, without the rows whose residuals lie more than `limit`
#' standard deviations from their mean.
#'
#' The p-values of a model that has been through these steps are too small. Report those of the
#' full model beside them.
#'
#' @inheritParams model_tables
#' @param keep Names of predictors or grouping factors whose fixed effect or random intercept stays
#'   in any case.
#' @param alpha Level of the likelihood-ratio test.
#' @param limit The variance inflation factor, or the number of standard deviations, to act on.
#' @return A list with the new `model` and a data frame: the `trace` of the terms that were tested,
#'   the `dropped` terms, or the `trimmed` rows, named as in the data.
#' @examples
#' full <- mixed_model(log(duration) ~ affix + rate + density + (1 + affix | speaker),
#'                     simulate_durations())
#' selected <- select_model(full)
#' selected$trace
#' checked <- drop_inflated(selected$model)
#' trim_residuals(checked$model)$trimmed
#' @export
select_model <- function(model, keep = character(), alpha = 0.05) {
  data <- gaussian_data(model)
  selected <- select_formula(stats::formula(model), data, checked_keep(keep, data), alpha)
  list(model = fit_final(selected$formula, data), trace = selected$trace)
}

checked_keep <- function(keep, data) {
  require_columns(data, as.character(keep), "The model")
  as.character(keep)
}

select_formula <- function(formula, data, keep, alpha) {
  check_proportion(alpha, "alpha")
  for (term in random_terms(formula)) {
    if (as.character(str2lang(term)[[1]])[1] %in% c("|", "||")) {
      parts <- reformulas::findbars(call("~", call("(", str2lang(term))))
      if (length(parts) > 1) formula <- swap_term(formula, term, parts)
    }
  }
  state <- list(formula = formula, fit = fit_quick(formula, data), trace = list())
  state <- eliminate(state, function(state) random_trials(state, data, keep), alpha)
  state <- eliminate(state, function(state) fixed_trials(state, data, keep, alpha), alpha)
  trace <- stack_rows(state$trace, data.frame(
    term = character(), kind = character(), f = numeric(), aic_gain = numeric(), chisq = numeric(),
    df = numeric(), p_value = numeric(), kept = logical()
  ))
  list(formula = state$formula, trace = cbind(step = seq_len(nrow(trace)), trace))
}

# `trials_of` fits the model without each term that it sees fit to try.
eliminate <- function(state, trials_of, alpha) {
  repeat {
    trials <- trials_of(state)
    tests <- lapply(trials, function(trial) cbind(trial$test, kept = passes(trial$test, alpha)))
    failed <- which(!vapply(tests, `[[`, NA, "kept"))
    if (!length(failed)) {
      state$trace <- c(state$trace, tests)
      return(state)
    }
    weakest <- failed[which.max(vapply(tests[failed], `[[`, 0, "p_value"))]
    state <- c(trials[[weakest]][c("formula", "fit")], list(trace = c(state$trace, tests[weakest])))
  }
}

passes <- function(test, alpha) {
  !isTRUE(test$f <= 2) && test$aic_gain > 0 && test$p_value < alpha
}

run_trial <- function(state, data, term, kind, formula, f = NA_real_) {
  fit <- fit_quick(formula, data, like = if (kind == "fixed effect") state$fit)
  test <- data.frame(term, kind, f, likelihood_test(state$fit, fit))
  list(formula = formula, fit = fit, test = test)
}

# Terms are tried in the order of their Wald tests, up to the first that fails. That takes one fit
# for each term removed, where trying them all would take one for each term in the model.
fixed_trials <- function(state, data, keep, alpha) {
  terms <- removable_terms(state$formula, keep)
  if (!length(terms)) {
    return(list())
  }
  wald <- wald_tests(fit_quick(state$formula, data, reml = TRUE, like = state$fit))
  wald <- wald[match(terms, wald$term), ]
  chance <- stats::pchisq(wald$f * wald$df, wald$df, lower.tail = FALSE, log.p = TRUE)
  trials <- list()
  for (row in order(-chance, na.last = FALSE)) {
    trial <- run_trial(state, data, terms[row], "fixed effect",
                       swap_term(state$formula, terms[row]), wald$f[row])
    trials <- c(trials, list(trial))
    if (!passes(trial$test, alpha)) break
  }
  trials
}

removable_terms <- function(formula, keep) {
  slopes <- unlist(lapply(random_terms(formula), function(term) {
    if (is_plain_bar(term)) labels(bar_effects(term)) else all.vars(str2lang(term))
  }))
  protected <- function(term) term %in% slopes || all(all.vars(str2lang(term)) %in% keep)
  Filter(Negate(protected), stats::drop.scope(stats::terms(fixed_formula(formula))))
}

is_plain_bar <- function(term) {
  identical(str2lang(term)[[1]], quote(`|`))
}

bar_effects <- function(term) {
  stats::terms(stats::as.formula(call("~", str2lang(term)[[2]])))
}

random_trials <- function(state, data, keep) {
  bars <- Filter(is_plain_bar, random_terms(state$formula))
  groups <- vapply(bars, function(term) deparse1(str2lang(term)[[3]]), "")
  steps <- do.call(c, lapply(bars, function(term) {
    group <- str2lang(term)[[3]]
    alone <- sum(groups == deparse1(group)) == 1 && !all(all.vars(group) %in% keep)
    lapply(random_steps(term, alone), c, list(bar = term, group = deparse1(group)))
  }))
  # No term can be weaker than an intercept without variance, so the rest need no trial yet.
  variances <- variance_table(state$fit)
  empty <- variances$group[variances$estimate < 1e-4 * stats::sigma(state$fit)]
  certain <- Filter(function(step) step$kind == "random intercept" && step$group %in% empty, steps)
  lapply(if (length(certain)) certain[1] else steps, function(step) {
    run_trial(state, data, step$term, step$kind, swap_term(state$formula, step$bar, step$rest))
  })
}

# The ways to shorten a random term by one effect. Its intercept goes last, and only if `alone`.
random_steps <- function(term, alone) {
  effects <- bar_effects(term)
  group <- str2lang(term)[[3]]
  intercept <- attr(effects, "intercept") + 0
  if (!length(labels(effects))) {
    return(if (alone) list(list(term = term, kind = "random intercept", rest = list())))
  }
  lapply(stats::drop.scope(effects), function(slope) {
    left <- lapply(setdiff(labels(effects), slope), str2lang)
    rest <- call("|", sum_formula(NULL, c(intercept, left))[[3]], group)
    list(term = deparse1(call("|", str2lang(slope), group)), kind = "random slope",
         rest = if (intercept || length(left)) list(rest))
  })
}

#' @rdname select_model
#' @export
drop_inflated <- function(model, limit = 3, keep = character()) {
  data <- gaussian_data(model)
  checked <- deflate_formula(stats::formula(model), data, limit, checked_keep(keep, data))
  list(model = if (nrow(checked$dropped)) fit_final(checked$formula, data) else model,
       dropped = checked$dropped)
}

check_limit <- function(limit) {
  if (!is.numeric(limit) || !isTRUE(limit > 1)) stop_input("`limit` must be a number above 1.")
}

deflate_formula <- function(formula, data, limit, keep) {
  check_limit(limit)
  dropped <- list()
  repeat {
    factors <- variance_inflation(fit_quick(formula, data, reml = TRUE))
    high <- factors[factors$vif >= limit & factors$term %in% removable_terms(formula, keep), ]
    if (!nrow(high)) {
      return(list(formula = formula, dropped = stack_rows(dropped, high)))
    }
    # Of two that inflate each other equally, the later in the formula goes.
    worst <- high[max(which(high$gvif >= max(high$gvif) * (1 - 1e-9))), ]
    dropped <- c(dropped, list(worst))
    formula <- swap_term(formula, worst$term)
  }
}

#' @rdname select_model
#' @export
trim_residuals <- function(model, limit = 2.5) {
  data <- gaussian_data(model)
  trimmed <- outlying_rows(model, limit)
  kept <- data[!row_ids(data) %in% trimmed$row, , drop = FALSE]
  list(model = fit_estimable(stats::formula(model), kept), trimmed = trimmed)
}

outlying_rows <- function(model, limit) {
  check_limit(limit)
  rows <- residual_table(model)[c("row", "fitted", "residual", "standardized")]
  stack_rows(list(rows[which(abs(rows$standardized) > limit), ]), rows[0, ])
}
