#' Fit a GAMM with random smooths, as bam does, but fast
#'
#' Takes the formula and data of [mgcv::bam()], and gives the same REML fit. Bases and penalties
#' come from mgcv. The time saved comes from the block structure of `fs` and `re` terms, which
#' `bam` treats as dense. No Python is needed.
#'
#' The model may have any parametric terms, any of mgcv's smooths and tensor products with any kind
#' of `by`, and any `fs` and `re` terms, including a random smooth for every token. It is fastest
#' when the rows are in order of token and time, and all tokens share their time points. Other
#' families, linked or fixed smoothing parameters, and other options of `bam` go to `bam` itself,
#' with a message.
#'
#' @param formula,family,data,weights,subset,knots,select As in [mgcv::bam()]. Text columns are
#'   read as factors.
#' @param method `"fREML"` or `"REML"`, which are the same criterion.
#' @param rho The AR(1) correlation of the errors in consecutive rows, or `"estimate"` for its REML
#'   estimate, which the result holds as `AR1.rho`.
#' @param AR.start `TRUE` in the first row of each token. Where that row has a missing value, the
#'   series starts in the token's next row; `bam` would join it to the token before.
#' @param discrete,nthreads Used only if the model goes to `bam`. Nothing is discretized otherwise.
#' @param ... Other arguments of [mgcv::bam()], which then fits the model. Those that only tune its
#'   computation, such as `cluster` and `gc.level`, are not needed and change nothing.
#' @return An mgcv object of the classes `fast_bam`, `bam` and `gam`, for mgcv's, itsadug's and
#'   gratia's functions. Its large parts, such as `Vp`, are computed when they are first used.
#' @seealso [fast_bam_methods], [form_gamm()]
#' @references Wood, Li, Shaddick and Augustin (2017), JASA 112, for the model and its criterion;
#'   Gilmour, Thompson and Cullis (1995), Biometrics 51, for the average information.
#' @examples
#' fit <- fast_bam(f2 ~ group + s(time) + s(time, by = group) +
#'                   s(time, speaker, bs = "fs", m = 1) + s(time, word, bs = "fs", m = 1),
#'                 data = glides, rho = 0.6, AR.start = start)
#' summary(fit)
#' @export
fast_bam <- function(formula, family = stats::gaussian(), data = list(), weights = NULL,
                     subset = NULL, method = "fREML", select = FALSE, knots = NULL, rho = 0,
                     AR.start = NULL, discrete = FALSE, nthreads = 1, ...) { # nolint: object_name_linter, line_length_linter.
  call <- match.call()
  caller <- parent.frame()
  estimate <- identical(rho, "estimate")
  if (!estimate && !(is.numeric(rho) && isTRUE(abs(rho) < 1))) {
    stop_input("`rho` must lie between -1 and 1, or be \"estimate\".")
  }
  if (is.data.frame(family)) stop_input("As in bam(), the data must be named: `data = `.")
  require_bam_options(...names(), ...length())
  model <- tryCatch(
    {
      require_gaussian_reml(formula, family, method, options_that_matter(call, ...names()))
      gamm_setup(gamm_frame(call, formula, data, caller), knots, select)
    },
    semaphone_needs_bam = identity
  )
  if (inherits(model, "semaphone_needs_bam")) {
    if (estimate) stop_input("Give `rho` as a number, since ", conditionMessage(model), ".")
    rlang::inform(paste0("bam() fits this model, at its own speed, since ", conditionMessage(model),
                         "."), class = "semaphone_fallback")
    call[[1]] <- quote(mgcv::bam)
    return(eval(call, caller))
  }
  if (estimate || rho != 0) check_series(model, estimate)
  as_mgcv(model, if (estimate) estimate_rho(model) else fit_at_rho(model, rho), call)
}

needs_bam <- function(...) {
  stop(errorCondition(paste0(...), class = "semaphone_needs_bam"))
}

# bam() itself passes over a misspelt option, such as `ar.start`.
require_bam_options <- function(given, count) {
  if (sum(nzchar(given)) < count) stop_input("Name the arguments that follow `formula`.")
  unknown <- setdiff(given, names(formals(mgcv::bam)))
  if (length(unknown)) stop_input("fast_bam() and bam() have no option ", quoted(unknown), ".")
}

# Some options only tune how bam() computes, and some state its defaults.
options_that_matter <- function(call, given) {
  if (deparse1(call$na.action) %in% c("na.omit", "stats::na.omit", "\"na.omit\"")) {
    given <- setdiff(given, "na.action")
  }
  if (isTRUE(call$drop.unused.levels)) given <- setdiff(given, "drop.unused.levels")
  setdiff(given, c("cluster", "chunk.size", "gc.level", "samfrac", "use.chol"))
}

require_gaussian_reml <- function(formula, family, method, others) {
  if (is.list(formula)) needs_bam("it has several formulas")
  if (is.character(family)) family <- get(family, asNamespace("mgcv"), mode = "function")
  if (is.function(family)) family <- family()
  if (family$family != "gaussian" || family$link != "identity") {
    needs_bam("its family is not Gaussian with the identity link")
  }
  if (!method %in% c("fREML", "REML")) needs_bam("its method is not REML")
  if (length(others)) needs_bam("it has the option ", quoted(others))
}

check_series <- function(model, estimate) {
  if (estimate && (is.null(model$frame$`(AR.start)`) || all(model$start))) {
    stop_input("To estimate `rho`, `AR.start` must be TRUE in just each token's first row.")
  }
  for (term in model$random) {
    joined <- sum(changes(term$block) & !model$start)
    # A factor that changes in most rows is crossed with the series by design.
    if (joined > 0 && joined < length(model$start) / 2) {
      return(warn("An AR(1) series runs on where ", quoted(term$factor), " changes, in ", joined,
                  " rows. That slows the fit, and is seldom meant. Sort the rows by token and ",
                  "time, and then set `AR.start = !duplicated(token)`."))
    }
  }
}

changes <- function(values) {
  c(TRUE, values[-1] != values[-length(values)])
}

# Multiplies rows by the inverse Cholesky factor of an AR(1) correlation matrix.
whiten <- function(rows, rho, start) {
  if (rho == 0) {
    return(rows)
  }
  lag <- rho * !start
  (rows - lag * rows[c(1, seq_len(nrow(rows) - 1)), , drop = FALSE]) / sqrt(1 - lag^2)
}

fit_at_rho <- function(model, rho, ...) {
  columns <- whiten(sqrt(model$weights) * cbind(model$x[, model$kept, drop = FALSE],
                                                model$y - model$offset - model$centre),
                    rho, model$start)
  system <- random_system(model$random, columns, rho, model$start)
  gram <- crossprod(columns)
  fit <- fit_variances(system, gram, model$penalties, nrow(columns), ...)
  fit$log_jacobian <- (sum(log(model$weights)) - sum(!model$start) * log(1 - rho^2)) / 2
  fit$score <- fit$score - fit$log_jacobian
  c(fit, list(rho = rho, gram = gram))
}

# Brent's search of the profile REML criterion. Each fit starts from the best so far.
estimate_rho <- function(model, ...) {
  best <- NULL
  stats::optimize(function(z) {
    fit <- fit_at_rho(model, tanh(z), start = best$log_precision, ...)
    if (is.null(best) || fit$score < best$score) best <<- fit
    fit$score
  }, atanh(c(-0.9, 0.999)), tol = 0.005)
  best
}
