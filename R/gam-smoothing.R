# Smoothing parameters of a reduced problem: where mgcv's search starts, and what AIC pays for them.

# Fellner-Schall updates (Wood and Fasiolo 2017) cost far less than mgcv's Newton steps, and leave
# it only the last one or two to take.
starting_values <- function(setup, steps = 30) {
  gram <- crossprod(setup$X)
  moments <- crossprod(setup$X, setup$y)
  columns <- Map(function(first, penalty) first - 1 + seq_len(ncol(penalty)), setup$off, setup$S)
  smooths <- split(seq_along(setup$S), setup$off)
  # Each smooth's penalties on the space that they penalize, where their sum can be inverted.
  ranges <- lapply(smooths, function(own) {
    parts <- eigen(Reduce(`+`, lapply(setup$S[own], function(one) one / norm(one))), TRUE)
    basis <- parts$vectors[, parts$values > 1e-10 * parts$values[1], drop = FALSE]
    lapply(setup$S[own], function(penalty) crossprod(basis, penalty %*% basis))
  })
  sp <- first <- mgcv::initial.sp(setup$X, setup$S, setup$off)
  for (step in seq_len(steps)) {
    precision <- gram
    for (j in seq_along(sp)) {
      at <- columns[[j]]
      precision[at, at] <- precision[at, at] + sp[j] * setup$S[[j]]
    }
    inverse <- chol2inv(chol(precision))
    beta <- inverse %*% moments
    scale <- (setup$dev.extra + sum((setup$y - setup$X %*% beta)^2)) /
      (setup$n.true - sum(inverse * gram))
    prior <- unlist(Map(function(own, penalties) {
      total <- chol2inv(chol(Reduce(`+`, Map(`*`, sp[own], penalties))))
      vapply(penalties, function(penalty) sum(total * penalty), 0)
    }, smooths, ranges), use.names = FALSE)
    posterior <- mapply(function(at, penalty) sum(inverse[at, at] * penalty), columns, setup$S)
    wiggle <- mapply(function(at, penalty) sum(beta[at] * (penalty %*% beta[at])), columns, setup$S)
    change <- pmin(pmax(scale * (prior - posterior) / pmax(wiggle, 1e-300), 1e-3), 1e3)
    sp <- pmin(pmax(sp * change, 1e-10 * first), 1e6 * first)
    if (all(abs(log(change)) < 0.003)) break
  }
  list(sp = sp, scale = scale)
}

# AIC allows for the uncertainty of the smoothing parameters. gam() does so to second order; this is
# the first-order correction that bam() uses by default.
smoothing_correction <- function(model) {
  curvature <- eigen(model$outer.info$hess, symmetric = TRUE)
  rising <- curvature$values > 0
  root <- t(curvature$vectors[seq_along(model$sp), rising, drop = FALSE]) /
    sqrt(curvature$values[rising])
  vcov <- model$Vp + crossprod(root %*% t(model$db.drho))
  edf <- rowSums(vcov * crossprod(model$R)) / model$sig2
  list(vcov, if (sum(edf) > sum(model$edf1)) model$edf1 else edf)
}
