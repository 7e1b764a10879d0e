/* Turns the signals that ask a program to end into something that it can look at. */
#ifndef FC_TOOL_SIGNALS_H
#define FC_TOOL_SIGNALS_H

/* Catches SIGINT, SIGTERM, SIGHUP and SIGPIPE. A third SIGINT or SIGTERM ends the process. */
void fc_signals_catch(void);

int fc_signal_caught(void); /* The first, or 0. */
int fc_signal_count(void);

/* Once the cleaning up is done: ends the process by the caught signal, if any, as shells expect. */
void fc_signals_obey(void);

#endif
