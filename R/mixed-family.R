# Binomial and Poisson responses, each with its canonical link.

canonical_links <- c(gaussian = "identity", binomial = "logit", poisson = "log")

# The name of the family that the user chose, or that the response calls for.
response_family <- function(response, name, family) {
  if (NCOL(response) != 1) stop_input("The response ", quoted(name), " must be one column.")
  values <- unique(response[!is_missing(response)])
  binary <- if (is.numeric(response)) all(values %in% 0:1) else length(values) == 2
  family <- if (is.null(family)) c("gaussian", "binomial")[binary + 1] else family_name(family)
  counts <- is.numeric(response) && all(values >= 0 & values %% 1 == 0)
  if (!switch(family, gaussian = is.numeric(response), binomial = binary, poisson = counts)) {
    stop_input("The response ", quoted(name), " must hold ", switch(family,
      gaussian = "numbers.", binomial = "0 and 1, or two labels.", poisson = "counts."
    ))
  }
  if (family == "binomial" && is.factor(response)) {
    warn("The model gives the log odds that ", quoted(name), " is ", quoted(sort(values)[2]), ".")
  }
  family
}

family_name <- function(family) {
  if (is.function(family)) family <- family()
  if (inherits(family, "family") && isTRUE(canonical_links[family$family] == family$link)) {
    family <- family$family
  }
  if (!is.character(family) || !isTRUE(family %in% names(canonical_links))) {
    stop_input("The family must be one of ", quoted(names(canonical_links)),
               ", with its usual link.")
  }
  family
}

model_family <- function(model) {
  stats::family(model)$family
}

is_generalized <- function(model) {
  inherits(model, c("glm", "glmerMod"))
}

check_generalized <- function(model) {
  if (family_name(stats::family(model)) == "gaussian" || NCOL(stats::model.frame(model)[[1]]) > 1) {
    stop_input("A generalized model must be binomial or Poisson, with one observation in a row.")
  }
}

# The start of the call that fits a model.
fitter <- function(family, mixed) {
  if (family == "gaussian") {
    return(list(if (mixed) quote(lmerTest::lmer) else quote(stats::lm)))
  }
  list(if (mixed) quote(lme4::glmer) else quote(stats::glm), family = family)
}

# On the scale of the link (Nakagawa, Johnson and Schielzeth 2017).
residual_variance <- function(model) {
  switch(model_family(model),
    gaussian = stats::sigma(model)^2,
    binomial = pi^2 / 3,
    poisson = log1p(1 / mean(stats::model.frame(model)[[1]]))
  )
}

check_dispersion <- function(model) {
  if (model_family(model) != "poisson") {
    return()
  }
  df <- stats::df.residual(model)
  chisq <- sum(stats::residuals(model, type = "pearson")^2)
  if (stats::pchisq(chisq, df, lower.tail = FALSE) < 0.01) {
    warn("The counts vary ", signif(chisq / df, 2), " times as much as a Poisson model allows, so ",
         "its p-values are too small. Add a random intercept for each row.")
  }
}

gaussian_data <- function(model) {
  if (is_generalized(model)) stop_input("Selection and trimming are for Gaussian models only.")
  model_data(model)
}
