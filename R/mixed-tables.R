#' Tidy tables of a mixed model
#'
#' * `coefficient_table()` and `anova_table()` test the fixed effects, the latter by type III sums
#'   of squares, with Satterthwaite's degrees of freedom.
#' * `variance_table()` has the standard deviations and correlations of the random effects.
#' * `r_squared()` has Nakagawa's marginal and conditional R^2, extended to random slopes.
#' * `variance_inflation()` has Fox and Monette's generalized factor, `gvif`, and
#'   `vif = gvif^(1 / df)`, which is on one scale for terms of any size.
#' * `predictor_strength()` refits the model without each predictor, and ranks the predictors by
#'   the marginal R^2 that is lost.
#' * `residual_table()` has a row per observation, named as in the data.
#'
#' For a binomial or Poisson model, estimates are log odds or log rates. The tests are Wald's, with
#' infinite degrees of freedom, R^2 is on that latent scale, and residuals are Pearson's.
#'
#' @param model A model from [mixed_model()], `lmer()` or `lm()`.
#' @return A data frame. `r_squared()` gives a named vector.
#' @examples
#' model <- mixed_model(log(duration) ~ affix + rate + (1 | speaker), simulate_durations())
#' coefficient_table(model)
#' anova_table(model)
#' variance_table(model)
#' r_squared(model)
#' variance_inflation(model)
#' predictor_strength(model)
#' head(residual_table(model))
#' @name model_tables
NULL

#' @rdname model_tables
#' @export
coefficient_table <- function(model) {
  check_model(model)
  terms <- names(fixed_part(model)$beta)
  cbind(term = terms, test_contrasts(model, diag(length(terms))))
}

with_satterthwaite <- function(model) {
  if (!is_mixed(model) || is_generalized(model) || inherits(model, "lmerModLmerTest")) {
    return(model)
  }
  fit <- list(quote(lmerTest::lmer), stats::formula(model), data = model_data(model),
              REML = lme4::isREML(model), contrasts = attr(lme4::getME(model, "X"), "contrasts"))
  suppressMessages(eval(as.call(fit)))
}

# A t test and 95% interval for each row of `contrasts`.
test_contrasts <- function(model, contrasts) {
  fixed <- fixed_part(model)
  estimate <- c(contrasts %*% fixed$beta)
  se <- unname(sqrt(rowSums((contrasts %*% fixed$vcov) * contrasts)))
  df <- if (is_generalized(model)) {
    rep(Inf, length(se))
  } else if (is_mixed(model)) {
    model <- with_satterthwaite(model)
    apply(contrasts, 1, function(row) lmerTest::contest1D(model, row)$df)
  } else {
    rep(as.numeric(model$df.residual), length(se))
  }
  margin <- stats::qt(0.975, df) * se
  data.frame(estimate, se, df, t = estimate / se, p_value = 2 * stats::pt(-abs(estimate / se), df),
             lower = estimate - margin, upper = estimate + margin, row.names = NULL)
}

#' @rdname model_tables
#' @export
anova_table <- function(model) {
  check_model(model)
  if (is_mixed(model) && !is_generalized(model)) {
    table <- suppressMessages(stats::anova(with_satterthwaite(model)))
    return(data.frame(term = rownames(table), f = table[["F value"]],
                      df = as.numeric(table$NumDF), df_residual = table$DenDF,
                      p_value = table[["Pr(>F)"]]))
  }
  # Sum-to-zero contrasts make Wald's tests those of type III.
  contrasts <- lapply(attr(stats::model.matrix(model), "contrasts"), function(old) "contr.sum")
  if (length(contrasts)) {
    again <- list(formula = stats::formula(model), data = model_data(model), contrasts = contrasts)
    model <- suppressMessages(eval(as.call(c(fitter(model_family(model), is_mixed(model)), again))))
  }
  table <- wald_tests(model)
  table$df_residual <- rep(if (is_generalized(model)) Inf else model$df.residual + 0, nrow(table))
  table$p_value <- stats::pf(table$f, table$df, table$df_residual, lower.tail = FALSE)
  table
}

wald_tests <- function(model) {
  fixed <- fixed_part(model)
  terms <- setdiff(fixed$term, "(Intercept)")
  t_values <- fixed$beta / sqrt(diag(fixed$vcov))
  correlation <- stats::cov2cor(fixed$vcov)
  tests <- vapply(terms, function(term) {
    own <- fixed$term == term
    c(mean(t_values[own] * solve(correlation[own, own], t_values[own])), sum(own))
  }, c(0, 0), USE.NAMES = FALSE)
  data.frame(term = terms, f = tests[1, ], df = tests[2, ])
}

#' @rdname model_tables
#' @export
variance_table <- function(model) {
  check_model(model)
  parts <- if (is_mixed(model)) {
    as.data.frame(lme4::VarCorr(model))
  } else {
    data.frame(grp = "Residual", var1 = NA, var2 = NA, sdcor = stats::sigma(model))[
      !is_generalized(model),
    ]
  }
  data.frame(group = parts$grp, term = as.character(parts$var1), with = as.character(parts$var2),
             kind = ifelse(is.na(parts$var2), "sd", "correlation"), estimate = parts$sdcor)
}

#' @rdname model_tables
#' @export
r_squared <- function(model) {
  check_model(model)
  fixed <- fixed_part(model)
  explained <- stats::var(c(fixed$design %*% fixed$beta))
  random <- if (is_mixed(model)) {
    stats::sigma(model)^2 * sum(lme4::getME(model, "A")^2) / nobs(model)
  } else {
    0
  }
  c(marginal = explained, conditional = explained + random) /
    (explained + random + residual_variance(model))
}

#' @rdname model_tables
#' @export
variance_inflation <- function(model) {
  check_model(model)
  fixed <- fixed_part(model)
  slopes <- fixed$term != "(Intercept)"
  correlation <- stats::cov2cor(fixed$vcov)
  log_det <- function(kept) c(determinant(correlation[kept, kept, drop = FALSE])$modulus)
  terms <- unique(fixed$term[slopes])
  gvif <- vapply(terms, function(term) {
    exp(log_det(fixed$term == term) + log_det(slopes & fixed$term != term) - log_det(slopes))
  }, 0, USE.NAMES = FALSE)
  df <- tabulate(match(fixed$term, terms), length(terms))
  data.frame(term = terms, gvif, df, vif = gvif^(1 / df))
}

#' @rdname model_tables
#' @export
predictor_strength <- function(model) {
  data <- model_data(model)
  formula <- stats::formula(model)
  predictors <- fixed_variables(model, data)
  without <- vapply(predictors, function(predictor) {
    own <- Filter(function(term) predictor %in% all.vars(str2lang(term)), fixed_terms(formula))
    smaller <- fit_quick(Reduce(swap_term, own, formula), data,
                         reml = is_mixed(model) && lme4::isREML(model), like = model)
    r_squared(smaller)[["marginal"]]
  }, 0, USE.NAMES = FALSE)
  table <- data.frame(predictor = predictors, r2_without = without,
                      r2_lost = r_squared(model)[["marginal"]] - without)
  stack_rows(list(table[order(-table$r2_lost), ]), table[0, ])
}

fixed_variables <- function(model, data) {
  terms <- lapply(fixed_terms(stats::formula(model)), str2lang)
  intersect(as.character(unlist(lapply(terms, all.vars))), names(data))
}

#' @rdname model_tables
#' @export
residual_table <- function(model) {
  check_model(model)
  frame <- stats::model.frame(model)
  fitted <- unname(c(stats::na.omit(stats::fitted(model))))
  residual <- if (is_generalized(model)) {
    unname(c(stats::na.omit(stats::residuals(model, type = "pearson"))))
  } else {
    c(frame[[1]]) - fitted
  }
  data.frame(row = row_ids(frame), fitted, residual, standardized = c(scale(residual)),
             normal_quantile = stats::qqnorm(residual, plot.it = FALSE)$x)
}

fit_statistics <- function(model) {
  standardized <- residual_table(model)$standardized
  r2 <- r_squared(model)
  data.frame(
    formula = deparse1(stats::formula(model)), family = model_family(model),
    n = length(standardized),
    r2_marginal = r2[["marginal"]], r2_conditional = r2[["conditional"]],
    singular = is_mixed(model) && lme4::isSingular(model),
    residual_skewness = mean(standardized^3), residual_kurtosis = mean(standardized^4) - 3
  )
}

#' Compare models on the same rows
#'
#' Each model is refitted by maximum likelihood to the rows that all of them use, since likelihoods
#' cannot be compared across different rows, nor restricted ones across different fixed effects.
#'
#' @param ... Two or more models of one response from one table, or a list of them. Names label
#'   the rows.
#' @return A data frame with `model`, `n`, `parameters`, `log_lik`, `aic`, `bic` and `delta_aic`.
#'   Where another model is nested in this one, the largest such is named in `against`, with the
#'   likelihood-ratio test in `chisq`, `df` and `p_value`.
#' @examples
#' durations <- simulate_durations()
#' compare_models(
#'   rate = mixed_model(log(duration) ~ rate + (1 | speaker), durations),
#'   both = mixed_model(log(duration) ~ rate + affix + (1 | speaker), durations)
#' )
#' @export
compare_models <- function(...) {
  models <- if (...length() == 1 && identical(class(..1), "list")) ..1 else list(...)
  if (length(models) < 2) stop_input("Give two or more models to compare.")
  labels <- rlang::names2(models)
  labels[labels == ""] <- which(labels == "")
  tables <- lapply(models, model_data)
  rows <- Reduce(intersect, lapply(tables, rownames))
  responses <- lapply(models, function(model) c(stats::model.frame(model)[rows, 1]))
  if (!length(rows) || !all(vapply(responses, identical, NA, responses[[1]]))) {
    stop_input("The models must share their response and their table, with its row names.")
  }
  if (length(unique(lapply(models, model_family))) > 1) {
    stop_input("The models must share their family.")
  }
  fits <- Map(function(model, data) {
    fit_quick(stats::formula(model), data[rows, , drop = FALSE], like = model)
  }, unname(models), tables)
  parameters <- vapply(fits, function(fit) attr(logLik(fit), "df"), 0)
  aic <- vapply(fits, stats::AIC, 0)
  tests <- lapply(seq_along(fits), function(larger) {
    nested <- which(parameters < parameters[larger] & vapply(fits, is_nested, NA, fits[[larger]]))
    if (!length(nested)) {
      return(data.frame(against = NA_character_, chisq = NA_real_, df = NA_real_,
                        p_value = NA_real_))
    }
    smaller <- nested[which.max(parameters[nested])]
    test <- likelihood_test(fits[[larger]], fits[[smaller]])
    data.frame(against = labels[smaller], test[c("chisq", "df", "p_value")])
  })
  data.frame(model = labels, n = length(rows), parameters, log_lik = vapply(fits, logLik, 0), aic,
             bic = vapply(fits, stats::BIC, 0), delta_aic = aic - min(aic), stack_rows(tests))
}

is_nested <- function(smaller, larger) {
  design <- fixed_part(smaller)$design
  outside <- qr.resid(qr(fixed_part(larger)$design), design)
  variances <- function(model) do.call(paste, variance_table(model)[c("group", "term", "with")])
  all(colSums(outside^2) <= 1e-16 * colSums(design^2)) &&
    all(variances(smaller) %in% variances(larger))
}

likelihood_test <- function(larger, smaller) {
  gain <- 2 * c(logLik(larger) - logLik(smaller))
  df <- as.numeric(attr(logLik(larger), "df") - attr(logLik(smaller), "df"))
  p_value <- if (df > 0) stats::pchisq(gain, df, lower.tail = FALSE) else 1
  data.frame(aic_gain = gain - 2 * df, chisq = max(gain, 0), df, p_value)
}
