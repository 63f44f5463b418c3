#' Fit models A, B and C of Schmitz et al.
#'
#' Do measures from a discriminative lexicon explain what a category such as the affix explains?
#'
#' * **A** has `affix`, the `traditional` predictors and the `covariates`.
#' * **B** has `affix`, the `measures` and the `covariates`. Those of the first two that
#'   [correlation_screen()] flags are replaced with their [mixed_pca()] components.
#' * **C** has the `measures` that survive [competitive_exclusion()], and the `covariates`.
#'
#' Each full model goes through [select_model()], [drop_inflated()] and [trim_residuals()]. All
#' start from the same complete rows. Since those steps make p-values too small, the estimates of
#' the full, untrimmed model stand beside the final ones.
#'
#' @param data A data frame with a row per token.
#' @param response Name of the response column, usually a log duration.
#' @param affix Name of the column with the category of interest, or `NULL`.
#' @param measures Names of the lexicon's measures. Without any, only model A is fitted.
#' @param traditional Names of the lexical predictors of model A.
#' @param covariates Names of the controls of all three models.
#' @param random Names of the columns that get a random intercept. The first is the speaker.
#' @param slopes Names of predictors that get a random slope by speaker, in the models that have
#'   them.
#' @param logged Names of columns that hold natural logarithms, for [effect_table()].
#' @param keep Names of predictors or grouping factors that are never removed.
#' @param threshold,alpha,vif_limit,trim_limit The limits of the screen, the selection, the variance
#'   inflation factors and the trimming.
#' @return A `duration_models` list. `models` and `full_models` hold the fits by letter, and
#'   `warnings` what they warned of. The rest are data frames:
#'   * with a `model` column: `fit`, `coefficients` (where `full_estimate`, `full_se` and
#'     `full_p_value` are those of the full model), `anova`, `variances`, `trace`, `vif`, `trimmed`,
#'     `strength`, `pairwise`, `effects`, `residuals`, `left_out` and `comparison`;
#'   * on collinearity: `correlations`, `components`, `loadings` and `exclusion`.
#' @examples
#' fits <- duration_models(
#'   simulate_durations(), "log_duration", affix = "affix",
#'   measures = c("l1norm", "l2norm", "support", "density"), covariates = c("rate", "following"),
#'   random = "speaker", logged = "log_duration"
#' )
#' fits
#' summary(fits$models$C)
#' @export
duration_models <- function(data, response, affix = NULL, measures = character(),
                            traditional = character(), covariates = character(),
                            random = character(), slopes = affix, logged = character(),
                            keep = character(), threshold = 0.5, alpha = 0.05, vif_limit = 3,
                            trim_limit = 2.5) {
  roles <- lapply(
    list(affix = affix, measures = measures, traditional = traditional, covariates = covariates,
         random = random, slopes = slopes, keep = keep),
    function(names) unique(as.character(names))
  )
  require_columns(data, as.character(logged), "The table")
  fits <- keep_warnings({
    usable <- usable_table(data, response, roles)
    plan <- plan_models(usable$data, response, usable$roles, threshold)
    runs <- Map(function(letter, predictors) {
      run_sequence(letter, plan$data, response, predictors, usable$roles, logged,
                   list(alpha = alpha, vif = vif_limit, trim = trim_limit))
    }, names(plan$predictors), plan$predictors)
    collect_runs(runs, usable$left_out, plan$tables)
  })
  structure(fits, class = "duration_models")
}

left_out <- function(terms, reason) {
  data.frame(term = as.character(terms), reason = rep_len(reason, length(terms)))
}

usable_table <- function(data, response, roles) {
  fixed <- unlist(roles[c("affix", "measures", "traditional", "covariates")], use.names = FALSE)
  twice <- c(response, fixed, roles$random)[duplicated(c(response, fixed, roles$random))]
  if (length(twice)) stop_input(quoted(twice), " is given two roles. Name each column once.")
  if (!length(fixed)) stop_input("Name at least one predictor.")
  strays <- setdiff(c(roles$slopes, roles$keep), c(fixed, roles$random))
  if (length(strays)) stop_input(quoted(strays), " in `slopes` or `keep` is not a predictor.")
  data <- model_table(data, c(response, fixed, roles$random))
  check_response(data, response)
  data <- complete_rows(data[!vapply(data, never_varies, NA)])
  check_response(data, response)
  constant <- setdiff(c(fixed, roles$random), names(Filter(Negate(never_varies), data)))
  levels <- vapply(data, function(column) length(unique(column)), 0L)
  for (name in intersect(fixed, names(Filter(is.factor, data)))) {
    if (levels[[name]] > nrow(data) / 2) {
      stop_input(quoted(name), " is text with ", levels[[name]], " different values in ",
                 nrow(data), " rows. If it holds numbers, convert it; otherwise leave it out.")
    }
  }
  single <- intersect(roles$random, names(which(levels == nrow(data))))
  list(
    data = data, roles = lapply(roles, setdiff, c(constant, single)),
    left_out = rbind(left_out(constant, "never varies"), left_out(single, "has one row per level"))
  )
}

plan_models <- function(data, response, roles, threshold) {
  lexical <- c(roles$affix, roles$measures)
  correlations <- correlation_screen(data, lexical, threshold)
  correlated <- intersect(lexical, c(correlations$a, correlations$b))
  exclusion <- competitive_exclusion(data, response, roles$measures, utils::head(roles$random, 1),
                                     threshold)
  # Without correlated predictors, the tables of a PCA still have their columns.
  pca <- mixed_pca(data, if (length(correlated)) correlated else response)
  if (!length(correlated)) pca <- lapply(pca, function(table) table[0, , drop = FALSE])
  components <- if (length(correlated)) names(pca$scores)
  if (any(components %in% names(data))) {
    stop_input(quoted(intersect(components, names(data))), " names a component. Rename it.")
  }
  data[components] <- pca$scores[components]
  predictors <- list(
    A = c(roles$affix, roles$traditional, roles$covariates),
    B = c(setdiff(lexical, correlated), components, roles$covariates),
    C = c(exclusion$predictor[exclusion$kept], roles$covariates)
  )
  list(
    data = data, predictors = predictors[c("A", if (length(roles$measures)) c("B", "C"))],
    tables = list(correlations = correlations, components = pca$components,
                  loadings = pca$loadings, exclusion = exclusion)
  )
}

run_sequence <- function(letter, data, response, predictors, roles, logged, limits) {
  labelled <- function(stage, code) {
    caught <- catch_warnings(code)
    for (text in caught$warnings) warn("Model ", letter, ", ", stage, ": ", text)
    caught$value
  }
  start <- full_formula(data, response, predictors, roles)
  data <- data[all.vars(start$formula)]
  full <- labelled("full", fit_final(start$formula, data))
  selected <- labelled("selection", select_formula(start$formula, data, roles$keep, limits$alpha))
  checked <- labelled("selection", deflate_formula(selected$formula, data, limits$vif, roles$keep))
  trimmed <- outlying_rows(fit_quick(checked$formula, data, reml = TRUE), limits$trim)
  kept <- data[!row_ids(data) %in% trimmed$row, all.vars(checked$formula), drop = FALSE]
  model <- labelled("final", fit_estimable(checked$formula, kept))
  inflated <- left_out(checked$dropped$term,
                       sprintf("has a variance inflation factor of %.1f", checked$dropped$vif))
  tables <- labelled("final", list(
    fit = cbind(fit_statistics(model), n_trimmed = nrow(trimmed),
                full_formula = deparse1(start$formula)),
    coefficients = beside_full(coefficient_table(model), coefficient_table(full)),
    anova = anova_table(model), variances = variance_table(model), trace = selected$trace,
    vif = variance_inflation(model), trimmed = trimmed, strength = predictor_strength(model),
    pairwise = pairwise_comparisons(model), effects = effect_table(model, logged = logged),
    residuals = residual_table(model), left_out = rbind(start$left_out, inflated)
  ))
  list(model = model, full = full, tables = tables)
}

# The formula with every term that the data can estimate.
full_formula <- function(data, response, predictors, roles) {
  design <- stats::model.matrix(build_formula(response, predictors), droplevels(data))
  factored <- qr(design)
  if (factored$rank >= nrow(data) - 1) {
    stop_input("The table has ", nrow(data), " complete rows, too few for ", ncol(design),
               " coefficients. Add rows, or name fewer predictors.")
  }
  estimable <- predictors[unique(attr(design, "assign")[factored$pivot[seq_len(factored$rank)]])]
  speaker <- utils::head(roles$random, 1)
  wanted <- if (length(speaker)) intersect(roles$slopes, estimable)
  slopes <- character()
  for (slope in wanted) {
    groups <- split(data[[slope]], data[[speaker]], drop = TRUE)
    effects <- ncol(stats::model.matrix(build_formula(response, c(slopes, slope)), data))
    varies <- sum(!vapply(groups, never_varies, NA)) > 1
    if (varies && effects * length(groups) < nrow(data)) slopes <- c(slopes, slope)
  }
  by_group <- stats::setNames(list(slopes), speaker)
  list(
    formula = build_formula(response, estimable, roles$random, by_group),
    left_out = rbind(
      left_out(setdiff(predictors, estimable), "is determined by other predictors"),
      left_out(sprintf("%s | %s", setdiff(wanted, slopes), speaker),
               "has too little variation within groups for a random slope")
    )
  )
}

beside_full <- function(final, full) {
  terms <- union(full$term, final$term)
  full <- full[match(terms, full$term), c("estimate", "se", "p_value")]
  data.frame(term = terms, final[match(terms, final$term), -1],
             stats::setNames(full, paste0("full_", names(full))), row.names = NULL)
}

collect_runs <- function(runs, unusable, shared) {
  models <- lapply(runs, `[[`, "model")
  tables <- lapply(stats::setNames(nm = names(runs$A$tables)), function(name) {
    parts <- Map(function(letter, run) {
      table <- run$tables[[name]]
      if (name == "left_out") table <- rbind(unusable, table)
      cbind(model = rep(letter, nrow(table)), table)
    }, names(runs), runs)
    stack_rows(parts, parts$A[0, ])
  })
  comparison <- compare_models(if (length(models) > 1) models else c(models, models))
  c(list(models = models, full_models = lapply(runs, `[[`, "full")), tables,
    list(comparison = comparison[seq_along(models), ]), shared)
}

#' @export
print.duration_models <- function(x, ...) {
  for (letter in names(x$models)) {
    fit <- x$fit[x$fit$model == letter, ]
    unused <- x$left_out[x$left_out$model == letter, ]
    writeLines(c(
      sprintf("Model %s: %s", letter, fit$formula),
      sprintf("%d rows, after trimming %d. R2 marginal %.2f, conditional %.2f.",
              fit$n, fit$n_trimmed, fit$r2_marginal, fit$r2_conditional),
      sprintf("Left out: %s %s.", unused$term, unused$reason)
    ))
    shown <- c("term", "estimate", "full_estimate", "full_se", "full_p_value")
    print(x$coefficients[x$coefficients$model == letter, shown], digits = 3, row.names = FALSE)
    writeLines("")
  }
  print(x$comparison[c("model", "n", "parameters", "aic", "delta_aic")], digits = 4,
        row.names = FALSE)
  writeLines(c("The full_ columns are from before selection and trimming. Model C's measures were",
               "chosen by the response even so, which makes their p-values too small."))
  invisible(x)
}
