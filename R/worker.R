# What a worker process started by Python runs.

start_worker <- function() {
  if (!l10n_info()[["UTF-8"]]) Sys.setlocale("LC_CTYPE", "C.UTF-8")
  arrow::set_cpu_count(1)
  # A small fit loads all that a real one needs, while Python is busy with something else.
  pair <- simulate_pair(n = 12, bands = 5, steps = 5)
  folder <- tempfile()
  dir.create(folder)
  write_message(suppressWarnings(gam_for_python(pair$form, pair$tokens)), folder)
  read_message(folder)
  unlink(folder, recursive = TRUE)
}

# Replaces the request in `folder` with its reply.
serve <- function(folder) {
  tryCatch(
    {
      request <- read_message(folder)
      called <- get(request$name, envir = topenv(), mode = "function")
      write_message(catch_warnings(do.call(called, request$arguments)), folder)
    },
    error = function(error) {
      write_message(list(error = conditionMessage(error), classes = I(class(error))), folder)
    }
  )
}

software_versions <- function(packages = c("mgcv", "lme4", "lmerTest")) {
  versions <- lapply(packages, function(name) utils::packageDescription(name, fields = "Version"))
  c(list(R = as.character(getRversion())), stats::setNames(versions, packages))
}

gam_for_python <- function(form, tokens, by = "word", ..., save = NULL) {
  fit <- difference_gam(form, tokens, by, ...)
  if (!is.null(save)) save_gam(fit, save)
  fields <- c("delta_aic", "aic", "null_aic", "difference", "standard_error", "fitted", "means",
              "counts", "formula", "null_formula", "covariates", "versions")
  c(unclass(fit)[fields], list(examples = match(c(0, 1), fit$layout$tokens$second) - 1))
}

# Calls a mixed-model function, and describes each model in its result.
mixed_for_python <- function(name, ...) {
  describe <- function(part) {
    if (is_mixed(part) || inherits(part, "lm")) {
      c(fit_statistics(part), list(
        coefficients = coefficient_table(part), anova = anova_table(part),
        variances = variance_table(part), vif = variance_inflation(part),
        residuals = residual_table(part), rds = opaque(part)
      ))
    } else if (is.list(part) && !is.data.frame(part)) {
      lapply(part, describe)
    } else {
      part
    }
  }
  describe(get(name, topenv())(...))
}
