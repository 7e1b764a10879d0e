import java.util.Map;
import java.util.Set;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Refuses topic settings as hosted services do, for topics whose names ask for it. */
public class StrictPolicy implements CreateTopicPolicy {
    private static final Set<String> FEW =
        Set.of("cleanup.policy", "retention.ms", "retention.bytes", "max.message.bytes");

    private static boolean allows(String topic, String key, String value) {
        if (topic.startsWith("large-segments-")) {
            return !key.equals("segment.bytes") || Long.parseLong(value) >= 50 << 20;
        }
        if (topic.startsWith("few-settings-")) {
            return FEW.contains(key);
        }
        if (topic.startsWith("only-compact-")) {
            return key.equals("cleanup.policy") && value.equals("compact");
        }
        return !topic.startsWith("no-settings-");
    }

    @Override
    public void validate(RequestMetadata request) {
        request.configs().forEach((key, value) -> {
            if (!allows(request.topic(), key, value)) {
                throw new PolicyViolationException(key + " may not be " + value);
            }
        });
    }

    @Override
    public void configure(Map<String, ?> settings) {}

    @Override
    public void close() {}
}
