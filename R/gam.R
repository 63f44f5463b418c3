#' Fit the difference between two groups' spectrograms
#'
#' Fits the two GAMs of Tseng et al.: one with a shared surface and a difference surface, and one
#' in which the groups differ in level only. Both are fitted by mgcv from sufficient statistics,
#' and agree with [mgcv::bam()] on the [long_table()]. No Python is needed.
#'
#' The models treat the cells of a token as independent, so `delta_aic` and the standard errors
#' describe the fit and test nothing. [contrast_test()] gives the verdict.
#'
#' @param form Array of tokens by bands by time steps.
#' @param tokens Data frame with a row per token.
#' @param by Name of a column with two values. They are sorted, unless it is a factor, and
#'   differences are the second minus the first.
#' @param covariates Names of the columns to control for. By default, those of `duration`,
#'   `speaking_rate`, `pause_before` and `pause_after` that are present. Numbers get a smooth, or a
#'   slope if they have under five values; labels get a fixed effect, or a random one if there are
#'   over five. Tokens with a missing value stay in, at a level of their own.
#' @param k Basis sizes: one number for both axes, two for time and band, or any of `time`, `band`
#'   and `covariate` by name. Each is cut down to what the data can support.
#' @param formula A formula of your own over the columns of [long_table()], fitted by
#'   [fast_bam()]. It replaces `covariates` and `k`.
#' @param null_formula The model to compare it with. By default, `formula` without the terms that
#'   cross the groups with time or band.
#' @param rho AR(1) correlation of the errors along time, within a token's band. Needs `formula`.
#' @param ... Passed to [fast_bam()], such as `discrete = TRUE`. Needs `formula`.
#' @return A `difference_gam`, a list with:
#'   * `levels` and `counts`: the two groups and their numbers of tokens;
#'   * `aic`, `null_aic` and `delta_aic`, which is positive if the difference surface fits better;
#'   * `difference` and `standard_error`: matrices of bands by time steps;
#'   * `means` and `fitted`: arrays of groups by bands by time steps;
#'   * `model` and `null_model`: mgcv objects;
#'   * `covariates`: how each covariate entered the model, or why it did not;
#'   * `formula`, `null_formula`, `warnings` and `versions`.
#' @seealso [difference_gam_methods], [autoplot.difference_gam()], [save_gam()]
#' @examples
#' pair <- simulate_pair()
#' fit <- difference_gam(pair$form, pair$tokens, by = "word")
#' fit
#' summary(fit$model)
#'
#' small <- simulate_pair(n = 30, bands = 1, steps = 20)
#' difference_gam(small$form, small$tokens, rho = 0.3,
#'                formula = value ~ s(time) + s(time, by = second) + s(speaker, bs = "re"))
#' @export
difference_gam <- function(form, tokens, by = "word", covariates = NULL, k = 5, formula = NULL,
                           null_formula = NULL, rho = 0, ...) {
  form <- rows_of_form(form, tokens)
  layout <- gam_layout(form, tokens, by %||% NA)
  require_complete(form)
  if (!is.numeric(rho) || !isTRUE(abs(rho) < 1)) stop_input("`rho` must lie between -1 and 1.")
  if (is.null(formula) && (rho != 0 || ...length() > 0 || !is.null(null_formula))) {
    stop_input("`rho`, `null_formula` and options for bam() need a `formula` of your own.")
  }
  if (!is.null(formula) && (!is.null(covariates) || !missing(k))) {
    stop_input("A `formula` states its own covariates and basis sizes. Drop `covariates` and `k`.")
  }
  used <- c(if (is.null(formula) && is.null(covariates)) paper_covariates, unlist(covariates),
            if (!is.null(formula)) all.vars(as_two_sided(formula)))
  refuse_numbers_as_text(as.list(tokens)[setdiff(intersect(names(tokens), used), by)])
  statistics <- sufficient_statistics(form, layout)
  models <- keep_warnings(if (is.null(formula)) {
    fit_paper_models(layout, statistics, covariates, basis_sizes(k))
  } else {
    fit_own_models(layout, form, formula, null_formula, rho, ...)
  })
  first <- seq_len(nrow(layout$grid))
  contrast <- models$design[-first, , drop = FALSE] - models$design[first, , drop = FALSE]
  fit <- list(
    by = by, levels = layout$levels, counts = statistics$counts,
    delta_aic = models$null_aic - models$aic,
    difference = as_surface(contrast %*% models$coefficients, layout),
    standard_error = as_surface(standard_errors(contrast, models$vcov), layout),
    means = statistics$means,
    fitted = as_surfaces(models$design %*% models$coefficients, layout),
    versions = software_versions("mgcv"), form = form
  )
  models[c("design", "coefficients", "vcov")] <- NULL
  structure(c(fit, models), class = "difference_gam")
}

# The long table's rows are many times the size of the fit, so a model gets them when it is taken.
#' @export
`[[.difference_gam` <- function(x, i, ...) {
  part <- .subset2(x, i)
  # Without mgcv's methods, a model just read from a file would get those of glm.
  if (inherits(part, c("reduced_gam", "gam"))) loadNamespace("mgcv")
  if (inherits(part, "reduced_gam")) expand_gam(part, x[["layout"]], x[["form"]]) else part
}

#' @export
`$.difference_gam` <- function(x, name) {
  x[[name]]
}

#' Save a difference GAM without its spectrograms
#'
#' The file is small, and [readRDS()] loads it as a fit whose methods all work, except that it has
#' no residuals. Studies save their fits this way. A fit with a formula of your own keeps its rows.
#'
#' @param fit A [difference_gam()].
#' @param path The `.rds` file to write.
#' @return `path`, invisibly.
#' @examples
#' pair <- simulate_pair(n = 40)
#' path <- save_gam(difference_gam(pair$form, pair$tokens), tempfile(fileext = ".rds"))
#' readRDS(path)$delta_aic
#' @export
save_gam <- function(fit, path) {
  saved <- unclass(fit)
  saved$form <- NULL
  needed <- c("second", saved$layout$by, all.vars(saved$formula), all.vars(saved$null_formula))
  saved$layout$tokens <- saved$layout$tokens[intersect(names(saved$layout$tokens), needed)]
  # R loads a namespace that a file refers to, which brings the methods with it.
  saved$namespace <- topenv()
  connection <- gzfile(path, "wb", compression = 1)
  on.exit(close(connection))
  saveRDS(structure(saved, class = class(fit)), connection)
  invisible(path)
}
