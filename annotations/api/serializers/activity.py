from rest_framework import serializers

from annotations.activity.models import Event


class EventSerializer(serializers.ModelSerializer):
    user = serializers.SlugRelatedField[Event]("username", read_only=True, allow_null=True)

    class Meta:
        model = Event
        fields = ("id", "created_at", "user", "action", "text")
