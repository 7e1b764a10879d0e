/* The upper tail of the standard normal distribution, in logarithms so that nothing underflows. */
#ifndef FC_PRIVACY_NORMAL_H
#define FC_PRIVACY_NORMAL_H

/* log P[X > x]. */
double fc_normal_log_tail(double x);

/* The least x >= 0 whose fc_normal_log_tail is at most `log_tail`. */
double fc_normal_tail_point(double log_tail);

#endif
