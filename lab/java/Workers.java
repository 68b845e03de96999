import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;

import org.apache.kafka.clients.consumer.ConsumerPartitionAssignor;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.Cluster;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/**
 * Many consumers in one JVM. Each argument is one consumer's settings, as key=value separated by
 * spaces. Those that begin with "lab." are the topic and the behaviours of lab/src/workers.rs.
 */
public class Workers {
    public static void main(String[] arguments) {
        for (var argument : arguments) {
            var settings = new Properties();
            for (var setting : argument.split(" ")) {
                var parts = setting.split("=", 2);
                settings.put(parts[0], parts[1]);
            }
            new Thread(() -> consume(settings)).start();
        }
    }

    static void consume(Properties settings) {
        var behaviour = settings.getProperty("lab.behaviour");
        var number = Long.parseLong(settings.getProperty("lab.number"));
        if (behaviour.equals("claims-everything")) {
            settings.put("partition.assignment.strategy", List.of(EverythingToEveryone.class));
        }
        try (var consumer = new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
            consumer.subscribe(List.of(settings.getProperty("lab.topic")));
            while (true) {
                for (var record : consumer.poll(Duration.ofMillis(200))) {
                    var partition = new TopicPartition(record.topic(), record.partition());
                    var isDue = record.offset() >= number;
                    if (behaviour.equals("works")) {
                        Thread.sleep(number);
                    } else if (behaviour.equals("blocks") && isDue) {
                        Thread.sleep(Long.MAX_VALUE);
                    } else if (behaviour.equals("stops") && isDue) {
                        return;
                    } else if (behaviour.equals("pauses") && isDue && record.partition() == 1) {
                        consumer.pause(List.of(partition));
                    } else if (behaviour.equals("commits-last-read")) {
                        consumer.commitSync(Map.of(partition, new OffsetAndMetadata(record.offset())));
                    }
                }
            }
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    public static class EverythingToEveryone implements ConsumerPartitionAssignor {
        @Override
        public GroupAssignment assign(Cluster cluster, GroupSubscription group) {
            var assignments = new HashMap<String, Assignment>();
            group.groupSubscription().forEach((member, subscription) -> {
                var partitions = new ArrayList<TopicPartition>();
                for (var topic : subscription.topics()) {
                    for (var partition : cluster.partitionsForTopic(topic)) {
                        partitions.add(new TopicPartition(topic, partition.partition()));
                    }
                }
                assignments.put(member, new Assignment(partitions));
            });
            return new GroupAssignment(assignments);
        }

        @Override
        public String name() {
            return "everything";
        }
    }
}
