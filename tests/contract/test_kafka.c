#include "base/random.h"
#include "contract/contract.h"

#include <inttypes.h>

int main(void) {
    const char *brokers = getenv("FEDCAST_TEST_BROKERS");
    if (!brokers || !*brokers) {
        print_error("set FEDCAST_TEST_BROKERS to the address that `ops/kafka start` prints\n");
        return 1;
    }
    char *name = fc_format("contract-%016" PRIx64, fc_random_nonce());
    const fc_queue_options options = {.brokers = brokers, .name_space = name};
    const int failed = contract_run_on("kafka", options, false);
    free(name);
    return failed;
}
