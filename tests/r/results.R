# Writes results.json: R's numbers and printouts on data sets that come with R.
# Run from the repository's root: Rscript tests/r/results.R
options(useFancyQuotes = FALSE, width = 200)
set.seed(1)
sets <- list(
  state = data.frame(state.x77), mtcars = mtcars, air = airquality, iris = iris,
  warp = transform(warpbreaks, tension = as.character(tension)), longley = longley
)
printed <- function(x) capture.output(print(x))
columns <- function(table) c(list(term = rownames(table)), unname(as.list(table)))

fit <- function(data, formula, weights = NULL) {
  frame <- sets[[data]]
  frame$.w <- if (is.null(weights)) NULL else frame[[weights]]
  formula <- formula(terms(as.formula(formula), data = sets[[data]], simplify = TRUE))
  if (is.null(weights)) lm(formula, frame) else lm(formula, frame, weights = .w)
}

lm_case <- function(data, formula, weights = NULL) {
  m <- fit(data, formula, weights)
  new <- head(na.omit(sets[[data]]), 3)
  limits <- function(kind) unname(suppressWarnings(predict(m, new, interval = kind, weights = 1)))
  list(
    data = data, formula = formula, weights = weights, names = I(names(coef(m))),
    coef = I(unname(coef(m))), conf_int = unname(confint(m, level = 0.9)),
    aic = AIC(m), bic = BIC(m), log_likelihood = c(logLik(m)), extract_aic = extractAIC(m)[2],
    fitted = unname(fitted(m)), residuals = unname(resid(m)), leverage = unname(hatvalues(m)),
    cooks_distance = unname(cooks.distance(m)), press = sum(rstandard(m, type = "predictive")^2),
    confidence = limits("confidence"), prediction = limits("prediction"),
    anova = columns(anova(m)), drop1 = columns(drop1(m, test = "F")),
    summary = printed(summary(m)), anova_text = printed(anova(m))
  )
}

step_case <- function(data, formula, start, direction, k = 2) {
  frame <- sets[[data]]
  upper <- formula(fit(data, formula))
  first <- lm(update(upper, start), frame)
  trace <- capture.output(last <- step(first, list(upper = upper), direction = direction, k = k))
  list(
    data = data, formula = formula, direction = direction, k = k, trace = trace,
    start = I(labels(terms(first))), terms = I(labels(terms(last))),
    add1 = if (direction != "backward") columns(add1(first, upper, test = "F"))
  )
}

leaps_case <- function(data, formula, method, n_best = 1, max_size = 20, include = NULL) {
  s <- summary(leaps::regsubsets(
    as.formula(formula), sets[[data]], method = method, nbest = n_best, nvmax = max_size,
    force.in = include
  ))
  list(
    data = data, formula = formula, method = method, n_best = n_best, max_size = max_size,
    include = include,
    rss = s$rss, r2 = s$rsq, adj_r2 = s$adjr2, cp = s$cp, leaps_bic = s$bic,
    stars = local({ old <- options(width = 80); on.exit(options(old)); printed(s$outmat) })
  )
}

number_case <- function(i) {
  x <- signif(rnorm(4) * 10^sample(-7:7, 1) * 10^sample(-2:2, 4, TRUE), sample(1:9, 4, TRUE))
  digits <- sample(3:7, 1)
  list(values = x * (1 + 1e-11), digits = digits, cells = trimws(format(x * (1 + 1e-11), digits = digits)))
}

tail_case <- function(f, df, df_resid) {
  list(f = f, df = df, df_resid = df_resid, log_p = pf(f, df, df_resid, lower.tail = FALSE, log.p = TRUE))
}

jsonlite::write_json(list(
  data = lapply(sets, as.list),
  lm = list(
    lm_case("state", "Life.Exp ~ ."),
    lm_case("state", "Life.Exp ~ Murder + Frost + log(Area)", "Population"),
    lm_case("air", "Ozone ~ Solar.R + Wind * Temp"),
    lm_case("iris", "Sepal.Length ~ Species * Petal.Width + Sepal.Width"),
    lm_case("warp", "breaks ~ wool * tension"),
    lm_case("warp", "breaks ~ tension + wool - 1"),
    lm_case("iris", "Sepal.Length ~ Petal.Width + Species - 1"),
    lm_case("mtcars", "mpg ~ wt + hp + I(wt + hp) + factor(cyl)"),
    lm_case("longley", "Employed ~ .")
  ),
  step = list(
    step_case("state", "Life.Exp ~ .", ~., "backward"),
    step_case("state", "Life.Exp ~ .", ~1, "forward", log(50)),
    step_case("mtcars", "mpg ~ .", ~ cyl + disp + drat, "both"),
    step_case("mtcars", "mpg ~ wt * hp + factor(cyl) + qsec * am + drat", ~1, "both", 1),
    step_case("mtcars", "mpg ~ wt + hp + I(wt + hp) + qsec + drat", ~., "backward"),
    step_case("iris", "Sepal.Length ~ .^2", ~., "backward", 4),
    step_case("warp", "breaks ~ wool * tension", ~1, "both"),
    step_case("mtcars", "mpg ~ wt + hp + I(2 * wt)", ~1, "forward")
  ),
  leaps = list(
    leaps_case("state", "Life.Exp ~ .", "exhaustive", 2),
    leaps_case("mtcars", "mpg ~ .", "exhaustive"),
    leaps_case("state", "Life.Exp ~ .^2", "forward", 1, 4),
    leaps_case("mtcars", "mpg ~ .", "forward", 2),
    leaps_case("mtcars", "mpg ~ .", "backward"),
    leaps_case("state", "Life.Exp ~ .", "exhaustive", include = "Frost"),
    leaps_case("longley", "Employed ~ .", "seqrep", 1, 3)
  ),
  numbers = lapply(1:60, number_case),
  tails = list(
    tail_case(3, 2, 10), tail_case(5000, 1, 2000), tail_case(900, 7, 5000),
    tail_case(1e20, 3, 40), tail_case(2000, 1, 3e5)
  )
), "tests/r/results.json", digits = NA, auto_unbox = TRUE, null = "null", na = "null")
